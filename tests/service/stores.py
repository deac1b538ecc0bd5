"""A store that is driven without HTTP, whose clock the test moves."""

import json
import subprocess

from sqlalchemy import update

from pairbandit.events.allocation import Variant, allocations_in
from pairbandit.events.catalogue import Listing, change_items
from pairbandit.events.database import Database
from pairbandit.events.learning import Lease
from pairbandit.events.opening import prepare
from pairbandit.events.reallocation import set_variants
from pairbandit.events.rewards import Reward
from pairbandit.events.schema import decisions, state
from pairbandit.events.snapshots import stored_models
from pairbandit.events.status import status_of
from pairbandit.events.upkeep import prune
from pairbandit.service.group_commit import GroupCommit, Ranking
from pairbandit.service.learner import Learner
from pairbandit.service.messages import MatchRequest, RankRequest
from pairbandit.service.ranking import Ranker
from pairbandit.service.settings import Settings


class Store:
    def __init__(self, address, policy=None, **flags):
        self.address, self.database = str(address), Database(str(address))
        prepare(self.address, policy)
        self.settings = Settings(self.address, **flags)
        self.ranker = Ranker(self.settings, self.database)
        self.group_commit = GroupCommit(self.database, self.ranker)
        self._refresh()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.database.close()

    def stock(self, features, values=None):
        """None withdraws an item."""
        listings = {
            name: None if own is None else Listing(json.dumps(own), (values or {}).get(name))
            for name, own in features.items()
        }
        with self.database.writing() as connection:
            change_items(connection, listings)

    def rank_many(self, requests):
        """The ids shown, by event id."""
        return {own.event_id: [item.item_id for item in own.shown_items()] for own in self.decide(requests)}

    def decide(self, requests):
        tasks = [Ranking(name, RankRequest(**request), False) for name, request in requests.items()]
        return [decision for outcome in self._outcomes(tasks) for decision in outcome]

    def match(self, event_id, **request):
        return self._outcomes([Ranking(event_id, MatchRequest(**request), False)])[0]

    def _outcomes(self, tasks):
        outcomes = self.group_commit.outcomes(tasks)
        for failure in (own for own in outcomes if isinstance(own, Exception)):
            raise failure
        return outcomes

    def set_variants(self, **variants):
        """Each is (policy, share)."""
        with self.database.writing() as connection:
            set_variants(connection, [Variant(name, *own) for name, own in variants.items()])

    def rank(self, event_id, **request):
        return self.rank_many({event_id: request})[event_id]

    def reward_many(self, rewards):
        return self._outcomes([[Reward(*reward) for reward in rewards]])[0]

    def reward(self, event_id, value, item_id=None, seen=None):
        return self.reward_many([(event_id, item_id, value, seen)])[0]

    def wait(self, seconds):
        with self.database.writing() as connection:
            connection.execute(update(state).values(clock=state.c.clock + seconds))

    def age(self, seconds):
        """As if the decisions that are not yet learned had been made so long ago."""
        self.wait(seconds)
        with self.database.writing() as connection:
            connection.execute(
                update(decisions).where(decisions.c.batch.is_(None)).values(time=decisions.c.time - seconds)
            )

    def learn(self, publish=True, after_step=lambda learner: None):
        """Each time by a new learner, as after a restart."""
        lease = Lease(self.database, "test")
        assert lease.take()
        learner = Learner(self.database, lease)
        while learner.learn():
            after_step(learner)
        if publish:
            learner.publish()
        lease.give_up()
        self._refresh()

    def prune(self):
        return prune(self.database, 0)

    def _refresh(self):
        self.ranker.models.refresh()
        for policy in self.ranker.models.current.policies.values():
            policy.reseed(self.status()["decisions"])

    def status(self, *asked):
        with self.database.reading() as connection:
            return status_of(connection, *asked)

    def counts(self, *names):
        return list(map(self.status().get, names))

    def policy(self, place=0):
        """The stored model of the variant in this place."""
        with self.database.reading() as connection:
            return stored_models(connection)[allocations_in(connection).serving.variants[place].model].loaded(
                connection
            )


def bytes_of(*paths):
    """Read by another process, since closing a file drops this one's SQLite locks on it."""
    return subprocess.run(["cat", *paths], capture_output=True, check=True).stdout
