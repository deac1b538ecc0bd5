"""Simulated problems, for `pb.run` and for specs.

Most have `known`: what the paper's algorithms are told about it, namely the noise, the rank and a bound on
||Theta||_F. A spec hands these to the policies that take them.
"""

from pairbandit.problems._clicks import Clicks
from pairbandit.problems._finite import Finite, Fixed, FreshArms, FromFile, Hypercube, Matrices
from pairbandit.problems._measured import Measured
from pairbandit.problems._round import Ball, Circle, Sphere, SymmetricPCA

__all__ = [
    "Ball",
    "Circle",
    "Clicks",
    "Finite",
    "Fixed",
    "FreshArms",
    "FromFile",
    "Hypercube",
    "Matrices",
    "Measured",
    "Sphere",
    "SymmetricPCA",
]
