import os
from contextlib import ExitStack
from itertools import count

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # the tests run side by side

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402
from lab_screen import LEVELS, RIGHT  # noqa: E402
from support import EXAMPLE  # noqa: E402

import pairbandit as pb  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def repeatable_seeds(monkeypatch):
    """Campaigns that are given no seed get 0, 1, 2 and so on, so that a test sees the same plates in every run."""
    seeds = count()
    monkeypatch.setattr("secrets.randbits", lambda bits: next(seeds))


@pytest.fixture
def campaign(tmp_path):
    """A new campaign on the example that ships with the package."""
    with pb.Campaign.create(tmp_path / "screen.db", *EXAMPLE[:2], seed=0) as opened:
        yield opened


@pytest.fixture
def start(tmp_path):
    """Makes campaigns with the factors of `lab_screen`, and no results."""
    numbers = count()
    with ExitStack() as campaigns:

        def started(readouts="yield", right=None, **options):
            sides = {"substrate": LEVELS["substrate"]}, {name: LEVELS[name] for name in RIGHT} | (right or {})
            path = tmp_path / f"lab{next(numbers)}.db"
            return campaigns.enter_context(pb.Campaign.create(path, *sides, readouts=readouts, seed=0, **options))

        yield started
