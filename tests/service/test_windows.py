"""The status of a window of time comes from stored totals, and equals a count of the log."""

import time
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update
from stores import Store

import pairbandit as pb
from pairbandit.events.schema import decisions
from pairbandit.events.windows import DAY, END, Window, window_between

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T12:00",
        "2026-03-01 12:00:00z",
        "2026-03-01T14:00+02:00",
        "2026-03-01T14:00:00 02:00",
        f"{NOON}",
        "1.5H",
    ],
)
def test_times_as_people_write_them(text):
    assert window_between(text, None, NOON + 5400) == Window(NOON, END)


def test_a_date_is_a_whole_day_and_what_is_unclear_is_refused():
    assert window_between("2026-03-01", "20260301", 0) == Window(NOON - DAY / 2, NOON + DAY / 2)
    for text in ("01/03/2026", "14:00", f"{1000 * NOON:.0f}", "nan", "-5"):
        with pytest.raises(pb.InvalidInputError, match="is not a time"):
            window_between(text, None, NOON)


@given(st.floats(0, 400 * DAY), st.floats(0.001, 400 * DAY))
def test_pieces_cover_a_window_once_with_few_buckets(since, length):
    window = Window(NOON + since, NOON + since + length)
    pieces = sorted(window.pieces(), key=lambda piece: piece[1])
    assert [window.since, *(own.until for _, own in pieces)] == [*(own.since for _, own in pieces), window.until]
    assert sum((own.until - own.since) / (span or 10) for span, own in pieces) < 170


def test_any_window_has_the_figures_of_its_own_decisions(store):
    rng = np.random.default_rng(0)
    times = time.time() - rng.lognormal(7, 3, 300).clip(0, 90 * DAY)
    rewards = rng.choice([0, 0, 1, 2.5], 300)
    with Store(store) as store:
        store.stock({"a": {}})
        for part in np.split(np.arange(300), [250]):  # the last 50 are not in the stored totals
            store.learn()
            store.rank_many({f"e{n}": {"user": {"id": int(n % 70)}} for n in part})
            with store.database.writing() as connection:
                for n in part:
                    connection.execute(update(decisions).where(decisions.c.event_id == f"e{n}").values(time=times[n]))
            store.reward_many([(f"e{n}", None, rewards[n]) for n in part if rewards[n]])
            store.wait(600)
            assert store.reward(f"e{part[0]}", 9.0) == "late"
        for since, until in np.sort(rng.choice(times, (12, 2), replace=False)):
            own, status = rewards[(times >= since) & (times < until)], store.status(Window(since, until))
            assert [status["decisions"], status["rewards"], status["waiting"]] == [len(own), own.astype(bool).sum(), 0]
            assert status["mean_reward"]["value"] == pytest.approx(own.mean())
        assert store.status()["late_rewards"] == 2 and store.status(Window(0, times.min() - 20))["late_rewards"] == 0
