"""The default for live use: the bilinear model over ids and features together."""

from contextlib import AbstractContextManager
from typing import Annotated, ClassVar

from pairbandit import _checks
from pairbandit._stored import Evidence
from pairbandit._types import Array, Seed
from pairbandit.arms.matching import best_matching
from pairbandit.arms.pair import Pair
from pairbandit.arms.pair_arms import PairArms
from pairbandit.errors import TooLargeError
from pairbandit.models.embedding.model import EmbeddingModel
from pairbandit.models.results import Results
from pairbandit.policies.base import MAX_PREDICTIONS
from pairbandit.policies.clicks import check_click, check_clicks
from pairbandit.policies.composed import ModelPolicy
from pairbandit.rules.batches import BatchRequest
from pairbandit.rules.places import PlaceLottery
from pairbandit.rules.softmax import Softmax, optimistic_softmax


class Recommender(ModelPolicy[EmbeddingModel]):
    """Learns an effect and seven traits for every id and every feature, on both sides, with no tuning.

    A user or an item is the sum of its id's and its features', so a new one starts from its features. An item without
    an id has only its features. They may be in any units, and may be dictionaries: see `Items`. A pair's score is the
    two effects plus the product of the traits. With `reward="binary"` it is the probit of a click, and with "real" the
    reward itself.

    It draws by a softmax of optimistic scores, each place of a list by itself, so propensities are exact and cheap.
    Up to 3% of its choices go to items for being new.
    With `half_life`, a result's weight halves over that many results, or that much `time=`. Past `max_ids` ids, the
    tenth that has gone longest without a result is forgotten. Any number of threads may use it at once.

    >>> import pairbandit as pb
    >>> films = pb.Items([{"genre": ["drama"], "year": 1994}, {"genre": ["comedy"], "year": 2004}], ids=["m1", "m2"])
    >>> policy, request = pb.Recommender(seed=0), pb.PairArms(pb.Items([{"age": 31}], ids=["u1"]), films)
    >>> for _ in range(100):
    ...     pair = policy.select(request)
    ...     policy.update(pair, pair.right_id == "m2")
    >>> policy.predict(request).mean.argmax().item()
    1
    """

    _names: ClassVar = {"recommender": {}}
    _takes_names = True
    _model: Annotated[EmbeddingModel, Evidence("model")]

    def __init__(
        self, reward: str = "binary", half_life: float | None = None, *, max_ids: int = 2_000_000, seed: Seed = None
    ) -> None:
        self.reward = _checks.one_of("reward", reward, ("real", "binary"))
        self.max_ids = _checks.whole_number("max_ids", max_ids)
        super().__init__(seed, half_life)
        self._model = EmbeddingModel(self.reward == "binary", self._clock, self.max_ids)

    def _start(self, shape: tuple[int, ...]) -> None:
        """The model needs no dimensions, so threads cannot race to make it."""

    def _holding_still(self) -> AbstractContextManager[object]:
        return self._model.learning

    def _chunk_size(self) -> int:
        return 1_000_000  # the more it sees at once, the better it learns

    def _batch_cells(self, request: BatchRequest) -> Array:
        if not request.capped:
            return request.table.whole_cells(self._places(request).draw(0.0, self._rng))
        scores, temperature, _ = self._softmax(request)
        table = (scores + temperature * self._rng.gumbel(size=len(scores))).reshape(request.table.shape)
        return request.table.whole_cells(best_matching(table, request.count, request.caps(), self._rng))

    def _place_lottery(self, request: BatchRequest) -> PlaceLottery | None:
        return None if request.capped else self._places(request)

    def _places(self, request: BatchRequest) -> PlaceLottery:
        return PlaceLottery(self._softmax(request), request.count, request.table.excluded)

    def _softmax(self, request: BatchRequest) -> Softmax:
        return optimistic_softmax(*self._model.scores(request.arms), request.table)

    def _check_arms(self, arms: PairArms) -> None:
        rows = len(arms.offer.rows)
        if rows > 1 and rows * len(arms.offer.columns) > MAX_PREDICTIONS:
            raise TooLargeError(
                f"{rows:,} x {len(arms.offer.columns):,} pairs are past Recommender's limit of {MAX_PREDICTIONS:,}; "
                "ask for fewer users at once"
            )

    def _check_result(self, pair: Pair, reward: float) -> None:
        if self.reward == "binary":
            check_click(reward)

    def _check_results(self, results: Results) -> None:
        if self.reward == "binary":
            check_clicks(results.rewards)
