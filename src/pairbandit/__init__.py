"""Bilinear bandits: find the best pairs from two lists in as few tries as possible.

The public interface is the names below. Each loads on first use, so that importing the package is quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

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
    from pairbandit.errors import TooLargeError as TooLargeError
    from pairbandit.errors import UnsupportedError as UnsupportedError
    from pairbandit.experiments.backtest import backtest as backtest
    from pairbandit.experiments.evaluation import evaluate as evaluate
    from pairbandit.experiments.runner import Problem as Problem
    from pairbandit.experiments.runner import run as run
    from pairbandit.experiments.sweep import simulate as simulate
    from pairbandit.models.prediction import Prediction as Prediction
    from pairbandit.policies.bandit_pca import BanditPCA as BanditPCA
    from pairbandit.policies.epsilon_falb import EpsilonFALB as EpsilonFALB
    from pairbandit.policies.estr import ESTR as ESTR
    from pairbandit.policies.isse import ISSE as ISSE
    from pairbandit.policies.kernel_ucb import KernelUCB as KernelUCB
    from pairbandit.policies.low_estr import LowESTR as LowESTR
    from pairbandit.policies.low_oful import LowOFUL as LowOFUL
    from pairbandit.policies.low_rank_thompson import LowRankThompson as LowRankThompson
    from pairbandit.policies.oful import OFUL as OFUL
    from pairbandit.policies.protocol import Policy as Policy
    from pairbandit.policies.rank_oracle_ucb import RankOracleUCB as RankOracleUCB
    from pairbandit.policies.rescaled import Rescaled as Rescaled
    from pairbandit.policies.uniform import Uniform as Uniform
    from pairbandit.saving import load as load
    from pairbandit.saving import save as save

__version__ = "0.1.0"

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
        "TooLargeError",
        "UnsupportedError",
    ],
    "experiments.backtest": ["backtest"],
    "experiments.evaluation": ["evaluate"],
    "experiments.sweep": ["simulate"],
    "experiments.runner": ["Problem", "run"],
    "models.prediction": ["Prediction"],
    "policies.bandit_pca": ["BanditPCA"],
    "policies.epsilon_falb": ["EpsilonFALB"],
    "policies.estr": ["ESTR"],
    "policies.isse": ["ISSE"],
    "policies.kernel_ucb": ["KernelUCB"],
    "policies.low_rank_thompson": ["LowRankThompson"],
    "policies.low_estr": ["LowESTR"],
    "policies.low_oful": ["LowOFUL"],
    "policies.oful": ["OFUL"],
    "policies.protocol": ["Policy"],
    "policies.rank_oracle_ucb": ["RankOracleUCB"],
    "policies.rescaled": ["Rescaled"],
    "policies.uniform": ["Uniform"],
    "saving": ["load", "save"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBMODULES: list[str] = ["bounds", "problems", "testing"]
__all__ = [*_HOMES, *_SUBMODULES]


def __dir__() -> list[str]:
    return sorted(__all__)


def _load(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f"pairbandit.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'pairbandit' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"pairbandit.{_HOMES[name]}"), name)
    return globals()[name]


if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name
    __getattr__ = _load
