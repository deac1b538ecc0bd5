"""Caching each campaign's fitted model and sections until its file changes, so that no page fits it again."""

import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path

from markupsafe import Markup

from pairbandit.app.jobs import Progress
from pairbandit.campaign.campaign import Campaign
from pairbandit.report.sections import Sections

#: The sections in the order that they are computed, each with the text that the user sees meanwhile.
STEPS = {
    "answer": "Fitting the model and weighing the answer",
    "front": "Drawing the trade-off",
    "progress": "Predicting every combination",
    "effects": "Working out each level's effect",
    "responses": "Drawing the response along each range",
    "structures": "Drawing the structures",
    "map": "Drawing the map",
    "check": "Checking the model on results that it was not shown",
    "drift": "Drawing the plates",
}
#: Models are large, so only those of the campaigns that were opened last are kept.
_CAMPAIGNS_KEPT = 4
_SHORT_WAIT = 0.3


class Turns:
    """Makes a campaign's successive `CachedFindings` take turns to compute, since they may share a model."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.last_used: Sections | None = None


class CachedFindings:
    """The sections of one revision of a campaign. Nothing is fitted until a section is asked for."""

    def __init__(self, campaign: Campaign, revision: str, turns: Turns) -> None:
        self.revision, self.state, self.status = revision, campaign.snapshot(), campaign.status()
        self.sections, self.turns = Sections(self.state), turns
        self.is_past, self.started = False, time.monotonic()
        self._futures: dict[tuple[str, int], Future[Markup]] = {}
        self._lock = threading.Lock()

    def section(self, name: str, readout: int = 0) -> Future[Markup]:
        """Return a section's future. The first call starts all the sections, so that other pages are ready in time."""
        with self._lock:
            if not self._futures:
                steps = [(step, own) for step in STEPS for own in self.sections.readouts_of(step)]
                self._futures = {step: Future() for step in sorted(steps, key=lambda step: step[1])}
                self.started = time.monotonic()
                threading.Thread(target=self._work, daemon=True).start()
        return self._futures[name, readout]

    @property
    def is_ready(self) -> bool:
        return are_ready([self.section("answer"), *self._futures.values()])

    @property
    def progress(self) -> Progress:
        steps = list(self._futures)
        done = sum(future.done() for future in self._futures.values()) % len(steps)
        return Progress(STEPS[steps[done][0]], time.monotonic() - self.started, done, len(steps))

    def _work(self) -> None:
        for step, future in self._futures.items():
            with self.turns.lock:
                if self.is_past:
                    future.cancel()
                if not future.set_running_or_notify_cancel():
                    continue
                try:
                    if self.turns.last_used and self.turns.last_used is not self.sections:
                        self.state.reuse_fit(self.turns.last_used.state)
                    self.turns.last_used = self.sections
                    future.set_result(self.sections.section(*step))
                except Exception as error:
                    future.set_exception(error)


class FindingsCache:
    def __init__(self) -> None:
        self._latest: dict[Path, CachedFindings] = {}
        self._locks: dict[Path, threading.Lock] = {}

    def of(self, path: Path) -> CachedFindings:
        with self._locks.setdefault(path, threading.Lock()), Campaign.open(path) as campaign:
            findings, revision = self._latest.pop(path, None), campaign.revision()
            if findings is None:
                findings = CachedFindings(campaign, revision, Turns())
            elif findings.revision != revision:
                findings.is_past, findings = True, CachedFindings(campaign, revision, findings.turns)
            self._latest[path] = findings
        for old in list(self._latest)[:-_CAMPAIGNS_KEPT]:
            self._latest.pop(old, None)
        return findings


def are_ready(futures: list[Future[Markup]]) -> bool:
    """Return whether these sections are done after a short wait, which saves a page of progress for quick work."""
    return not wait(futures, _SHORT_WAIT).not_done and not any(future.cancelled() for future in futures)
