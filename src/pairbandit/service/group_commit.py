"""Group commit: the decisions and rewards that wait in a worker at the same time are stored in one transaction."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple, cast

from sqlalchemy import Connection

from pairbandit._event_ids import new_event_id
from pairbandit.arms.items import identity
from pairbandit.errors import InvalidInputError
from pairbandit.events.database import Database, UnavailableError, take_locks
from pairbandit.events.decisions import Decision, add_decisions, shown_to, stored_decisions
from pairbandit.events.rewards import Reward, add_rewards
from pairbandit.service.messages import MatchRequest, RankRequest, RefusalError
from pairbandit.service.ranking import Ranker

#: The most requests in one commit, and in the queue.
_AT_ONCE, _MOST_WAITING = 256, 4096
#: In seconds: how long the event loop blocks for a commit, and how long a caller waits before it is told to retry.
_MOST_BLOCKED, _TIMEOUT = 0.1, 10.0
#: Attempts at one commit. A connection from before the database's restart fails once, and so does a clash with another
#: worker. Both are safe to retry.
_TRIES = 3
#: A request that has arrived is in the queue after this many turns of the event loop.
_TURNS = 3


class Ranking(NamedTuple):
    """A request for decisions. `is_new` means that the service made up `event_id`, so it cannot be a repeat."""

    event_id: str
    request: RankRequest | MatchRequest
    is_new: bool

    def further_ids(self) -> list[str]:
        """Return the id that a matching would give one more user. If it is stored, this request is no repeat."""
        return [f"{self.event_id}/{len(self.request.users)}"] if isinstance(self.request, MatchRequest) else []


Task = Ranking | list[Reward]
#: The result of a task: its decisions, its rewards' statuses, or the error to raise in its request.
Outcome = list[Decision] | list[str] | Exception


class GroupCommit:
    """Queues a worker's requests, and carries them out in groups on one thread."""

    def __init__(self, database: Database, ranker: Ranker) -> None:
        self._database, self._ranker = database, ranker
        self._waiting: list[tuple[Task, asyncio.Future[Outcome]]] = []
        self._thread = ThreadPoolExecutor(1)
        self._committer: asyncio.Task[None] | None = None

    async def decide(self, request: RankRequest | MatchRequest) -> list[Decision]:
        task = Ranking(request.event_id or new_event_id(), request, request.event_id is None)
        return cast(list[Decision], await self._submit(task))

    async def reward(self, rewards: list[Reward]) -> list[str]:
        return cast(list[str], await self._submit(rewards))

    async def _submit(self, task: Task) -> list[Decision] | list[str]:
        if len(self._waiting) >= _MOST_WAITING:
            raise RefusalError(503, None, "too many requests are waiting")
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((task, future))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        try:
            async with asyncio.timeout(_TIMEOUT):
                outcome = await future
        except TimeoutError:
            raise RefusalError(503, None, "the database did not answer in time") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _commit_waiting(self) -> None:
        while self._waiting:
            await self._gather()
            batch = [(task, future) for task, future in self._waiting[:_AT_ONCE] if not future.done()]
            del self._waiting[:_AT_ONCE]
            job = self._thread.submit(self.outcomes, [task for task, _ in batch])
            try:
                # Blocking the event loop briefly is quicker than having two threads compete for the GIL.
                outcomes = job.result(_MOST_BLOCKED)
            except TimeoutError:
                outcomes = await asyncio.wrap_future(job)
            for (_, future), outcome in zip(batch, outcomes):
                if not future.done():
                    future.set_result(outcome)

    async def _gather(self) -> None:
        """Let the event loop read requests for as long as more keep coming, since a commit costs as much as several."""
        count = 0
        while count < len(self._waiting) < _AT_ONCE:
            count = len(self._waiting)
            for _ in range(_TURNS):
                await asyncio.sleep(0)

    def outcomes(self, tasks: list[Task]) -> list[Outcome]:
        """Carry out these tasks in one commit."""
        failure: Exception = RuntimeError()
        for attempt in range(_TRIES):
            try:
                return self._commit(tasks, is_retry=attempt > 0)
            except UnavailableError as error:
                failure = error
            except Exception as error:  # a bug: run the tasks singly, so that only the one that hit it fails
                return [error] if len(tasks) == 1 else [self.outcomes([task])[0] for task in tasks]
        return [UnavailableError(str(failure)) for _ in tasks]

    def _commit(self, tasks: list[Task], is_retry: bool) -> list[Outcome]:
        """Decide, and then store the decisions and the rewards.

        Deciding is done before the transaction, so that other workers need not wait. With `no_repeat` they must, or two
        of them might give a user the same item at the same moment.
        """
        rankings = [task for task in tasks if isinstance(task, Ranking)]
        rewards = [reward for task in tasks if not isinstance(task, Ranking) for reward in task]
        users = {user for task in rankings if task.request.no_repeat for user in task.request.user_ids() if user}
        decided: list[Outcome] = []
        new: list[Decision] = []
        if rankings and not users:
            with self._database.connected() as connection:
                decided, new = self._decide(connection, rankings, {}, is_retry)
        statuses: Iterator[str] = iter(())
        if new or rewards or users:
            with self._database.writing() as connection:
                if users:
                    take_locks(connection, map(identity, users))
                    before = {user: shown_to(connection, user) for user in users}
                    decided, new = self._decide(connection, rankings, before, is_retry)
                add_decisions(connection, new)
                statuses = iter(add_rewards(connection, rewards))
        return [decided.pop(0) if isinstance(task, Ranking) else list(islice(statuses, len(task))) for task in tasks]

    def _decide(
        self, connection: Connection, tasks: list[Ranking], before: dict[str, set[str]], is_retry: bool
    ) -> tuple[list[Outcome], list[Decision]]:
        """Return each task's outcome, and the new decisions to store. A repeated request gets its stored decisions.

        `before` has the items that some users have been given, and is added to.
        """
        self._ranker.catch_up(connection)
        asked = [self._ranker.undecided(task.event_id, task.request) for task in tasks]
        repeats = (own for task, own in zip(tasks, asked) if is_retry or not task.is_new)
        further = {own for task in tasks for own in task.further_ids()}
        known = stored_decisions(connection, {decision.event_id for own in repeats for decision in own} | further)
        outcomes: list[Outcome] = []
        new: list[Decision] = []
        for task, undecided in zip(tasks, asked):
            try:
                if not any(own.event_id in known for own in undecided):
                    for decision in self._ranker.decided(undecided, task.request, before):
                        known[decision.event_id] = decision
                        new.append(decision)
                        if decision.user_id in before:
                            before[decision.visitor].update(item.item_id for item in decision.shown_items())
                elif known.keys() & task.further_ids() or not all(
                    own.event_id in known and known[own.event_id].is_for_same_request(own) for own in undecided
                ):
                    raise RefusalError(409, "event_id", "another request has had this id; give each one its own")
                outcomes.append([known[own.event_id] for own in undecided])
            except (RefusalError, InvalidInputError) as refusal:
                outcomes.append(refusal)
        return outcomes, new
