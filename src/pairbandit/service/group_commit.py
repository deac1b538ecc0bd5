"""Group commit: the decisions and rewards that wait in a worker at the same time are stored in one transaction."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pairbandit.events.clock import moment
from pairbandit.events.database import Database, UnavailableError
from pairbandit.events.decisions import Decision, Shown, add_decisions, stored_decisions
from pairbandit.events.rewards import Reward, add_rewards
from pairbandit.service.messages import RankRequest, RefusalError
from pairbandit.service.ranking import Ranker

#: The most requests in one commit, and in the queue.
_AT_ONCE, _MOST_WAITING = 256, 4096
#: In seconds: how long the event loop blocks for a commit, and how long a caller waits before it is told to retry.
_MOST_BLOCKED, _TIMEOUT = 0.1, 10.0
#: Attempts at one commit. A connection from before the database's restart fails once, and so does a clash with another
#: worker. Both are safe to retry.
_TRIES = 3


class Ranking(NamedTuple):
    """A request for a decision. `is_new` means that the service made up `event_id`, so it cannot be a repeat."""

    event_id: str
    request: RankRequest
    is_new: bool


Task = Ranking | Reward
#: The result of a task: a decision's items, a reward's status, or the error to raise in its request.
Outcome = list[Shown] | str | Exception


class GroupCommit:
    """Queues a worker's requests, and carries them out in groups on one thread."""

    def __init__(self, database: Database, ranker: Ranker) -> None:
        self._database, self._ranker = database, ranker
        self._waiting: list[tuple[Task, asyncio.Future[Outcome]]] = []
        self._thread = ThreadPoolExecutor(1)
        self._committer: asyncio.Task[None] | None = None

    async def rank(self, request: RankRequest) -> tuple[str, list[Shown]]:
        task = Ranking(request.event_id or uuid.uuid4().hex, request, request.event_id is None)
        shown = await self._submit(task)
        assert isinstance(shown, list)
        return task.event_id, shown

    async def reward(self, reward: Reward) -> str:
        return str(await self._submit(reward))

    async def _submit(self, task: Task) -> list[Shown] | str:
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
        decided, new = self._decide([task for task in tasks if isinstance(task, Ranking)], is_retry)
        rewards, statuses = [task for task in tasks if isinstance(task, Reward)], []
        if new or rewards:
            with self._database.writing() as connection:
                add_decisions(connection, new)
                statuses = add_rewards(connection, rewards)
        return [decided.pop(0) if isinstance(task, Ranking) else statuses.pop(0) for task in tasks]

    def _decide(self, tasks: list[Ranking], is_retry: bool) -> tuple[list[Outcome], list[Decision]]:
        """Return each task's outcome, and the new decisions to store. A repeated request gets its stored decision."""
        if not tasks:
            return [], []
        with self._database.connected() as connection:
            present = moment(connection)
            self._ranker.shelf.move_to(connection, present.catalogue)
            known = stored_decisions(connection, {task.event_id for task in tasks if is_retry or not task.is_new})
        outcomes: list[Outcome] = []
        new: list[Decision] = []
        for event_id, request, _ in tasks:
            undecided = self._ranker.undecided(event_id, request, present)
            try:
                if event_id not in known:
                    known[event_id] = self._ranker.decided(undecided, request)
                    new.append(known[event_id])
                elif not known[event_id].is_for_same_request(undecided):
                    raise RefusalError(409, "event_id", "another request has had this id; give each one its own")
                outcomes.append(known[event_id].shown_items())
            except RefusalError as refusal:
                outcomes.append(refusal)
        return outcomes, new
