"""Bilinear bandits: find the best pairs from two lists in as few tries as possible.

The public interface is the names below. Each loads on first use, so that importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pairbandit._version import VERSION

if TYPE_CHECKING:
    from pairbandit import bounds as bounds
    from pairbandit import problems as problems
    from pairbandit import testing as testing
    from pairbandit.arms.continuous import BallArms as BallArms
    from pairbandit.arms.continuous import SphereArms as SphereArms
    from pairbandit.arms.continuous import SymmetricSphereArms as SymmetricSphereArms
    from pairbandit.arms.coverings import cover as cover
    from pairbandit.arms.items import Items as Items
    from pairbandit.arms.matrix_arms import MatrixArm as MatrixArm
    from pairbandit.arms.matrix_arms import MatrixArms as MatrixArms
    from pairbandit.arms.pair import Pair as Pair
    from pairbandit.arms.pair_arms import PairArms as PairArms
    from pairbandit.campaign.campaign import Campaign as Campaign
    from pairbandit.errors import FileAccessError as FileAccessError
    from pairbandit.errors import FileFormatError as FileFormatError
    from pairbandit.errors import InvalidInputError as InvalidInputError
    from pairbandit.errors import MissingExtraError as MissingExtraError
    from pairbandit.errors import PairBanditError as PairBanditError
    from pairbandit.errors import PairBanditWarning as PairBanditWarning
    from pairbandit.errors import SeveralBlocksError as SeveralBlocksError
    from pairbandit.errors import TooLargeError as TooLargeError
    from pairbandit.errors import UnsupportedError as UnsupportedError
    from pairbandit.models.prediction import Prediction as Prediction
    from pairbandit.offline.backtest import backtest as backtest
    from pairbandit.offline.evaluation import evaluate as evaluate
    from pairbandit.policies.protocol import Policy as Policy
    from pairbandit.policies.registry import *  # noqa: F403
    from pairbandit.saving.files import load as load
    from pairbandit.saving.files import save as save
    from pairbandit.screens.readouts import Readout as Readout
    from pairbandit.simulation.runner import Problem as Problem
    from pairbandit.simulation.runner import run as run
    from pairbandit.simulation.sweep import simulate as simulate

__version__ = VERSION

_EXPORTS = {
    "arms.continuous": ["BallArms", "SphereArms", "SymmetricSphereArms"],
    "arms.coverings": ["cover"],
    "arms.items": ["Items"],
    "arms.matrix_arms": ["MatrixArm", "MatrixArms"],
    "arms.pair": ["Pair"],
    "arms.pair_arms": ["PairArms"],
    "campaign.campaign": ["Campaign"],
    "errors": [
        "FileAccessError",
        "FileFormatError",
        "InvalidInputError",
        "MissingExtraError",
        "PairBanditError",
        "PairBanditWarning",
        "SeveralBlocksError",
        "TooLargeError",
        "UnsupportedError",
    ],
    "offline.backtest": ["backtest"],
    "offline.evaluation": ["evaluate"],
    "simulation.sweep": ["simulate"],
    "simulation.runner": ["Problem", "run"],
    "models.prediction": ["Prediction"],
    "policies.protocol": ["Policy"],
    "saving.files": ["load", "save"],
    "screens.readouts": ["Readout"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBMODULES: list[str] = ["bounds", "problems", "testing"]


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, *_policies()])


def _policies() -> dict[str, type]:
    return importlib.import_module("pairbandit.policies.registry").CLASSES


def _load(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name in _SUBMODULES:
        return importlib.import_module(f"pairbandit.{name}")
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"pairbandit.{_HOMES[name]}"), name)
    elif name[:1].isupper() and name in _policies():
        globals()[name] = _policies()[name]
    else:
        raise AttributeError(f"module 'pairbandit' has no attribute {name!r}")
    return globals()[name]


if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name
    __getattr__ = _load
