"""Callers that keep what the service acknowledged, to compare it with the store afterwards."""

import http.client
import random
import threading
import time
import uuid
from collections import Counter

from running_service import eventually

from pairbandit.events.allocation import allocations_in
from pairbandit.events.entries import entries_after
from pairbandit.events.opening import existing
from pairbandit.events.snapshots import stored_models
from pairbandit.models.embedding.table import RESULTS


class Callers:
    """Each repeats a request until it is answered, as a careful client would. A fifth of the rewards are never sent."""

    def __init__(self, services, count=4, pause=0.0):
        self.shown, self.rewards, self.surprises, self.repeats = {}, {}, [], 0
        self._services, self._pause, self._stopping = services, pause, False
        self._threads = [threading.Thread(target=self._call, args=(seed,), daemon=True) for seed in range(count)]
        for thread in self._threads:
            thread.start()

    def _call(self, seed):
        rng = random.Random(seed)
        while not self._stopping:
            request = {"event_id": uuid.uuid4().hex, "user": {"id": rng.randrange(50)}, "count": rng.choice((1, 2))}
            items = self._answered(rng, "/v1/rank", request)[1]["items"]
            self.shown[request["event_id"]] = [(item["id"], item["propensity"]) for item in items]
            for item in items:
                reward = {"event_id": request["event_id"], "item_id": item["id"], "value": rng.randrange(2)}
                if rng.random() < 0.8 and self._answered(rng, "/v1/rewards", reward)[0] == 200:
                    self.rewards[request["event_id"], item["id"]] = reward["value"]
            time.sleep(self._pause)

    def _answered(self, rng, path, body):
        while True:
            try:
                code, answer = rng.choice(self._services).call("POST", path, body)
                if code not in (200, 409, 503):
                    self.surprises.append((code, answer))
                if code < 500:
                    return code, answer
            except (OSError, ValueError, http.client.HTTPException):
                pass
            self.repeats += 1
            time.sleep(0.05)

    def faults(self):
        """Stop, wait until everything is learned, and count what is wrong."""
        self._stopping, service = True, self._services[0]
        for thread in self._threads:
            thread.join()
        eventually(lambda: (status := service.status())["waiting"] + status["backlog"] == 0, 120)
        with existing(service.store) as database, database.reading() as connection:
            entries = list(entries_after(connection))
            model = stored_models(connection)[allocations_in(connection).serving.variants[0].model].loaded(connection)
        shown, rewards = {}, {}
        for entry in entries:
            shown[entry.decision.event_id] = [(item.item_id, item.propensity) for item in entry.items]
            for item, (reward, _) in zip(entry.items, entry.outcomes()):
                if reward is not None:
                    rewards[entry.decision.event_id, item.item_id] = reward
        status = service.status()
        return +Counter(
            decisions=sum(shown.get(name) != self.shown.get(name) for name in shown.keys() | self.shown.keys()),
            rewards=len(rewards.items() ^ self.rewards.items()),
            learned=abs(int(model._model.chances.table.tallies[RESULTS]) - sum(map(len, shown.values()))),
            counts=abs(status["decisions"] - len(self.shown)) + abs(status["rewards"] - len(self.rewards)),
            answers=len(self.surprises),
        )
