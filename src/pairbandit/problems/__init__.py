"""Simulated problems, for `pb.run` and for specs. Each follows the `pb.Problem` protocol.

Most have `known`, a dictionary of what the paper's algorithms are told about the problem: the `noise`, the `rank`, and
`norm_bound`, a bound on ||Theta||_F. A spec hands these to the policies that take them. The paper is Jang, Jun, Yun and
Kang (2021), and the sections and appendices named here are its own.
"""

from pairbandit.problems._bernoulli import BernoulliRankOne, Logistic
from pairbandit.problems._clicks import Clicks
from pairbandit.problems._finite import Finite, Fixed, FreshArms, FromFile, Hypercube, Matrices
from pairbandit.problems._measured import Measured
from pairbandit.problems._round import Ball, Circle, Discs, Sphere, SymmetricPCA

__all__ = [
    "Ball",
    "BernoulliRankOne",
    "Circle",
    "Clicks",
    "Discs",
    "Finite",
    "Fixed",
    "FreshArms",
    "FromFile",
    "Hypercube",
    "Logistic",
    "Matrices",
    "Measured",
    "Sphere",
    "SymmetricPCA",
]
