"""Those who run the simulated shop: the service, with its real workers' and learner's code, and its rivals."""

import json
from collections import deque
from typing import Any

import numpy as np
from peer_policies import WabbitOnIds
from shop_world import SEEN, tastes
from sqlalchemy import Engine, event
from sqlalchemy.ext.compiler import compiles

import pairbandit as pb
from pairbandit.acquisition.batches import BatchRequest
from pairbandit.events.catalogue import Listing, change_items
from pairbandit.events.database import Database, now
from pairbandit.events.learning import Lease
from pairbandit.events.opening import prepare
from pairbandit.events.rewards import Reward
from pairbandit.models.feedback import UNKNOWN, feedback_of, final_feedback
from pairbandit.models.results import Results
from pairbandit.policies.impressions import Impressions, token_of
from pairbandit.service.group_commit import GroupCommit, Ranking
from pairbandit.service.learner import Learner
from pairbandit.service.messages import RankRequest
from pairbandit.service.ranking import Ranker
from pairbandit.service.settings import Settings

_START = 1.8e9
_TIME = [_START]


@compiles(now, "sqlite")
def _now_in_the_shop(*_: object, **__: object) -> str:
    return "shop_time()"


@event.listens_for(Engine, "connect")
def _give_the_shop_time(connection: Any, _: object) -> None:
    connection.create_function("shop_time", 0, lambda: _TIME[0])


class Service:
    """On a SQLite store whose clock is the shop's. The learner steps once a second, and publishes every other time."""

    def __init__(self, path: str, seed: int, values: np.ndarray | None = None, **flags: float) -> None:
        _TIME[0], self._films, self._values, self._lists = _START, tastes()[0], values, {}
        prepare(path, None)
        self._settings, self._database = Settings(path, **flags), Database(path)
        self._ranker, self._rng = Ranker(self._settings, self._database), np.random.default_rng([seed, 2])
        self._group_commit, self._columns = (
            GroupCommit(self._database, self._ranker),
            {n: i for i, n in enumerate(self._films.film_ids)},
        )
        self._start_learner()

    def _start_learner(self) -> None:
        lease = Lease(self._database, "shop")
        lease.take()
        self._learner = Learner(self._database, lease)

    def stock(self, added: list[int], withdrawn: list[int]) -> None:
        films, values = self._films, self._values
        changes = {
            films.film_ids[film]: Listing(
                json.dumps(films.film_features[film]), None if values is None else values[film]
            )
            for film in added
        }
        with self._database.writing() as connection:
            change_items(connection, changes | {films.film_ids[film]: None for film in withdrawn})

    def report(self, now: float, rewards: list[tuple[int, int, float]]) -> None:
        was_down, _TIME[0] = _START + now > _TIME[0] + 1, _START + now
        if was_down:
            self._start_learner()
        self._group_commit.outcomes(
            [[Reward(str(number), self._lists[number][place], own) for number, place, own in rewards]]
        )
        self._learner.learn()
        if now % 2 == 0:
            self._learner.publish()
            self._ranker.models.refresh()
            self._ranker.models.current.policy_of("main").reseed(self._rng)

    def rank(self, now: float, numbers: list[int], users: list[int]) -> list[list[int]]:
        people = [{"id": self._films.user_ids[user], "features": self._films.user_features[user]} for user in users]
        tasks = [Ranking(str(n), RankRequest(user=user, count=len(SEEN)), True) for n, user in zip(numbers, people)]
        for number, (decision,) in zip(numbers, self._group_commit.outcomes(tasks)):
            self._lists[number] = [item.item_id for item in decision.shown_items()]
        return [[self._columns[name] for name in self._lists[number]] for number in numbers]

    def close(self) -> None:
        """After every wait is over."""
        with self._database.writing() as connection:
            connection.exec_driver_sql("UPDATE pairbandit_state SET clock = clock + ?", (self._settings.wait,))
        self._database.close()


class _InLibrary:
    def __init__(self, values: np.ndarray | None = None) -> None:
        films, self.on_offer = tastes()[0], np.zeros(len(tastes()[0].film_ids), bool)
        users = pb.Items(films.user_features, films.user_ids)
        self.arms = pb.PairArms(users, pb.Items(films.film_features, films.film_ids, values=values))

    def stock(self, added: list[int], withdrawn: list[int]) -> None:
        self.on_offer[added], self.on_offer[withdrawn] = True, False
        self.stocked = self.arms.restrict(right=np.flatnonzero(self.on_offer))

    def report(self, now: float, rewards: list[tuple[int, int, float]]) -> None:
        pass


class ToldAll(_InLibrary):
    """The service's policy and floor, told every result at once, with the true chance that its place is seen."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.policy = pb.Recommender("real", seed=seed)

    def rank(self, now: float, numbers: list[int], users: list[int]) -> Any:
        for user in users:
            shown = self.policy.select_batch(self.stocked.restrict(left=[user]), len(SEEN), floor=Settings.floor)
            yield [pair.right for pair in shown]

    def tell(self, user: int, films: list[int], rewards: np.ndarray) -> None:
        feedback = final_feedback(rewards)
        feedback["maturity"] = np.where(rewards, 1.0, SEEN)
        self.policy.learn_results(
            Results(self.arms, np.full(len(films), user), np.array(films), rewards, feedback=feedback)
        )


class PerItem(_InLibrary):
    """Thompson sampling of each item's rate, with the service's handling of delays and places."""

    def __init__(self, seed: int, clicks: float, misses: float, values: np.ndarray | None = None) -> None:
        super().__init__(values)
        self.policy, self._impressions, self._lists = pb.ItemThompson(clicks, misses, seed=seed), Impressions(), {}

    def rank(self, now: float, numbers: list[int], users: list[int]) -> list[list[int]]:
        changes, request = list(self._impressions.age(now)), self.stocked.restrict(left=[0])
        for number in numbers:
            changes += (shown := self._impressions.add(self.choose(request), now))
            self._lists[number] = [change.pair for change in shown]
        self._learn(changes)
        return [[pair.right for pair in self._lists[number]] for number in numbers]

    def choose(self, request: pb.PairArms) -> list[pb.Pair]:
        return self.policy.select_batch(request, len(SEEN))

    def report(self, now: float, rewards: list[tuple[int, int, float]]) -> None:
        pairs = [self._lists[number][place] for number, place, _ in rewards]
        self._learn([self._impressions.reward(pair, token_of(pair), 1.0, UNKNOWN, now) for pair in pairs])

    def _learn(self, changes: list[Any]) -> None:
        feedback = feedback_of((pair.token[1], new, old) for pair, new, old in changes)
        columns = np.array([change.pair.right for change in changes], int)
        self.policy.learn_results(Results(self.arms, 0 * columns, columns, feedback["reward"], feedback=feedback))


class Popularity(_InLibrary):
    """The items with the most clicks for each time shown, for everyone. A hopeful prior gives new items their turn."""

    def __init__(self, seed: int, clicks: float, shows: float) -> None:
        super().__init__()
        self._clicks, self._shows = (np.full(len(self.on_offer), float(count)) for count in (clicks, shows))
        self._lists: dict[int, list[int]] = {}

    def rank(self, now: float, numbers: list[int], users: list[int]) -> list[list[int]]:
        for number in numbers:
            self._lists[number] = np.argsort(-(self.on_offer * self._clicks / self._shows))[: len(SEEN)].tolist()
            self._shows[self._lists[number]] += 1
        return [self._lists[number] for number in numbers]

    def report(self, now: float, rewards: list[tuple[int, int, float]]) -> None:
        for number, place, _ in rewards:
            self._clicks[self._lists[number][place]] += 1


class Greedy(PerItem):
    """Popularity with the service's handling of delays and places."""

    def choose(self, request: pb.PairArms) -> list[pb.Pair]:
        batch = BatchRequest(request, len(SEEN))
        clicks, misses = self.policy._counts[self.policy._slots_on_offer(batch)].T
        return [request.pair(0, film) for film in request.offer.columns[np.argsort(misses / clicks)[: len(SEEN)]]]


class Wabbit(_InLibrary):
    """A list is drawn from its probabilities. An item with no click is learned as a miss after `patience` seconds."""

    def __init__(self, seed: int, options: str, patience: float, is_weighted: bool) -> None:
        super().__init__()
        self.peer, self._patience = WabbitOnIds(seed, options, self.arms.left, self.arms.right), patience
        self._waiting, self._clicks, self._is_weighted = deque(), set(), is_weighted

    def rank(self, now: float, numbers: list[int], users: list[int]) -> list[list[int]]:
        peer, films, lists = self.peer, np.flatnonzero(self.on_offer), []
        actions = [peer.actions[film] for film in films]
        for number, user in zip(numbers, users):
            chances = np.array(peer.model.predict([peer.users[self.arms.left.ids[user]], *actions])) + 1e-9
            drawn = peer.rng.choice(len(films), len(SEEN), replace=False, p=chances / chances.sum())
            self._waiting.append((now, number, user, films[drawn].tolist(), chances[drawn]))
            lists.append(self._waiting[-1][3])
        return lists

    def report(self, now: float, rewards: list[tuple[int, int, float]]) -> None:
        self._clicks.update((number, place) for number, place, _ in rewards)
        while self._waiting and self._waiting[0][0] + self._patience <= now:
            _, number, user, films, chances = self._waiting.popleft()
            for place, film in enumerate(films):
                pair = self.arms.pair(user, film).with_fields(propensity=chances[place] if self._is_weighted else 1.0)
                self.peer.update(pair, float((number, place) in self._clicks))
