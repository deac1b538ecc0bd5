"""The base class of policies that keep a `Model` and add a way of choosing from it."""

from typing import Annotated, Generic, TypeVar

from pairbandit._stored import Evidence
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.models.interface import Model
from pairbandit.models.prediction import Prediction
from pairbandit.models.results import Results
from pairbandit.policies.base import ALL_CAPABILITIES, BasePolicy

OwnModel = TypeVar("OwnModel", bound=Model)


class ModelPolicy(BasePolicy, Generic[OwnModel]):
    """A policy that leaves learning, predicting and saving to its model.

    A subclass fills in `_new_model` to make the model, and `_batch_cells` to choose with it.
    """

    capabilities = ALL_CAPABILITIES - {"continuous_arms", "matrix_arms"}
    _needs_features = False
    _raw_units = True
    _model: Annotated[OwnModel, Evidence("model")]

    def _new_model(self, shape: tuple[int, ...]) -> OwnModel:
        raise NotImplementedError

    def _start(self, shape: tuple[int, ...]) -> None:
        self._model = self._new_model(shape)

    def _select(self, arms: PairArms) -> Pair:
        return self._select_batch(BatchRequest(arms, 1))[0]

    def _update(self, pair: Pair, reward: float, time: float | None) -> None:
        self._model.learn(pair, reward, time, self._rng)

    def _update_many(self, results: Results) -> None:
        self._model.learn_many(results, self._rng)

    def _predict_table(self, arms: PairArms) -> Prediction:
        return self._model.predict_table(arms)

    def _predict_pairs(self, pairs: list[Pair]) -> Prediction:
        return self._model.predict_pairs(pairs)
