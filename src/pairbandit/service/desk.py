"""Where a worker's decisions and rewards are stored. Those that wait at the same time share one commit."""

import asyncio
import queue
import uuid
from typing import NamedTuple

from pairbandit.events import decisions
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.decisions import Event, Reward, Shown
from pairbandit.service.messages import RankRequest, RefusalError
from pairbandit.service.ranking import Ranker

#: Requests in one commit, and in the queue.
_AT_ONCE, _MOST_WAITING = 256, 4096
#: Seconds after which a caller is told to try again.
_PATIENCE = 10.0
#: A connection from before a restart fails once, and so does a clash with another worker. Both are safe to repeat.
_TRIES = 3


class Ranking(NamedTuple):
    event_id: str
    request: RankRequest
    is_new: bool


Task = Ranking | Reward
#: The items of a decision, or what became of a reward.
Outcome = list[Shown] | str | Exception


class Desk:
    def __init__(self, database: Database, ranker: Ranker) -> None:
        self._database, self._ranker = database, ranker
        self._waiting: queue.SimpleQueue[tuple[Task, asyncio.Future[Outcome]]] = queue.SimpleQueue()

    async def rank(self, request: RankRequest) -> tuple[str, list[Shown]]:
        task = Ranking(request.event_id or uuid.uuid4().hex, request, request.event_id is None)
        shown = await self._done(task)
        assert isinstance(shown, list)
        return task.event_id, shown

    async def reward(self, reward: Reward) -> str:
        return str(await self._done(reward))

    async def _done(self, task: Task) -> list[Shown] | str:
        if self._waiting.qsize() >= _MOST_WAITING:
            raise RefusalError(503, None, "too many requests are waiting")
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.put((task, future))
        try:
            async with asyncio.timeout(_PATIENCE):
                outcome = await future
        except TimeoutError:
            raise RefusalError(503, None, "the database did not answer in time") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def work(self) -> None:
        """For ever, in a thread of its own."""
        while True:
            batch = [self._waiting.get()]
            while len(batch) < _AT_ONCE and not self._waiting.empty():
                batch.append(self._waiting.get())
            if batch := [(task, future) for task, future in batch if not future.done()]:
                tasks, futures = map(list, zip(*batch))
                futures[0].get_loop().call_soon_threadsafe(_answer, futures, self._outcomes(tasks))

    def _outcomes(self, tasks: list[Task]) -> list[Outcome]:
        failure: Exception = RuntimeError()
        for attempt in range(_TRIES):
            try:
                return self._stored(tasks, is_retry=attempt > 0)
            except UnavailableError as error:
                failure = error
            except Exception as error:  # a fault of ours, which should fail only the request that met it
                return [error] if len(tasks) == 1 else [self._outcomes([task])[0] for task in tasks]
        return [UnavailableError(str(failure)) for _ in tasks]

    def _stored(self, tasks: list[Task], is_retry: bool) -> list[Outcome]:
        decided, events = self._decided([task for task in tasks if isinstance(task, Ranking)], is_retry)
        rewards, fates = [task for task in tasks if isinstance(task, Reward)], []
        if events or rewards:
            with self._database.writing() as connection:
                decisions.add_events(connection, events)
                fates = decisions.add_rewards(connection, rewards)
        return [decided.pop(0) if isinstance(task, Ranking) else fates.pop(0) for task in tasks]

    def _decided(self, tasks: list[Ranking], is_retry: bool) -> tuple[list[Outcome], list[Event]]:
        if not tasks:
            return [], []
        with self._database.connected() as connection:
            version, now = decisions.moment(connection)
            self._ranker.catalogue = self._ranker.catalogue.at(connection, version)
            known = decisions.shown_for(connection, {task.event_id for task in tasks if is_retry or not task.is_new})
        outcomes: list[Outcome] = []
        events: list[Event] = []
        for event_id, request, _ in tasks:
            try:
                if event_id not in known:
                    events += (new := self._ranker.decide(event_id, request, now))
                    known[event_id] = [Shown(row.item_id, row.propensity or 1.0) for row in new if row.item_id]
                outcomes.append(known[event_id])
            except RefusalError as refusal:
                outcomes.append(refusal)
        return outcomes, events


def _answer(futures: list[asyncio.Future[Outcome]], outcomes: list[Outcome]) -> None:
    for future, outcome in zip(futures, outcomes):
        if not future.done():
            future.set_result(outcome)
