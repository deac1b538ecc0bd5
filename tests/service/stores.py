"""A store that is driven without HTTP, whose clock the test moves."""

import json
import subprocess

from sqlalchemy import update

from pairbandit.events.catalogue import Listing, change_items
from pairbandit.events.database import Database
from pairbandit.events.learning import Lease
from pairbandit.events.opening import prepare
from pairbandit.events.rewards import Reward
from pairbandit.events.schema import decisions, state
from pairbandit.events.snapshots import latest_snapshot
from pairbandit.events.totals import status_of
from pairbandit.saving.files import from_bytes
from pairbandit.service.group_commit import GroupCommit, Ranking
from pairbandit.service.learner import Learner
from pairbandit.service.messages import RankRequest
from pairbandit.service.ranking import Ranker
from pairbandit.service.settings import Settings


class Store:
    def __init__(self, address, policy=None, **flags):
        self.address, self.database = str(address), Database(str(address))
        self.settings = Settings(self.address, prepare(self.address, policy), **flags)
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
        tasks = [Ranking(name, RankRequest(**request), False) for name, request in requests.items()]
        return {
            name: [item.item_id for item in shown] for name, shown in zip(requests, self.group_commit.outcomes(tasks))
        }

    def rank(self, event_id, **request):
        return self.rank_many({event_id: request})[event_id]

    def reward_many(self, rewards):
        return self.group_commit.outcomes([Reward(*reward) for reward in rewards])

    def reward(self, event_id, value, item_id=None, seen=None):
        return self.reward_many([(event_id, item_id, value, seen)])[0]

    def wait(self, seconds):
        with self.database.writing() as connection:
            connection.execute(update(state).values(clock=state.c.clock + seconds))

    def age(self, seconds):
        """As if the decisions so far had been made so long ago."""
        self.wait(seconds)
        with self.database.writing() as connection:
            connection.execute(update(decisions).values(time=decisions.c.time - seconds))

    def learn(self, publish=True):
        """Each time by a new learner, as after a restart."""
        lease = Lease(self.database, "test")
        assert lease.take()
        learner = Learner(self.database, lease, self.settings.policy)
        while learner.learn():
            pass
        if publish:
            learner.publish()
        lease.give_up()
        self._refresh()

    def _refresh(self):
        self.ranker.refresh()
        self.ranker.policy.reseed(self.status()["decisions"])

    def status(self):
        with self.database.reading() as connection:
            return status_of(connection)

    def counts(self, *names):
        return list(map(self.status().get, names))

    def policy(self):
        return from_bytes(latest_snapshot(self.database).content, "the snapshot")


def bytes_of(*paths):
    """Read by another process, since closing a file drops this one's SQLite locks on it."""
    return subprocess.run(["cat", *paths], capture_output=True, check=True).stdout
