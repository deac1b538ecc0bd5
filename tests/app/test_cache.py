"""When the app fits a model, and that one which it keeps gives what a new one would."""

import pytest
from lab_screen import measured, run

from pairbandit.app.cache import STEPS, FindingsCache
from pairbandit.models.gp import process


@pytest.fixture
def fits(monkeypatch):
    made, fitted_kernel = [], process.fitted_kernel
    monkeypatch.setattr(process, "fitted_kernel", lambda *given: made.append(given) or fitted_kernel(*given))
    return made


def sections(cache, path):
    return [cache.of(path).section(name).result() for name in STEPS]


def test_the_model_is_fitted_again_only_when_what_it_learns_from_changes(start, tmp_path, fits):
    campaign, path, cache = start(aim="general"), tmp_path / "lab0.db", FindingsCache()
    run(campaign, 1, size=20)
    shown, plates = sections(cache, path), []
    for change, needs_fit in [
        (lambda: plates.append(campaign.suggest(4)), False),
        (lambda: campaign.retire(where={"ligand": "XPhos"}), False),
        (lambda: campaign.set_aim("each"), False),
        (lambda: campaign.record(measured(plates[0])), True),
        (lambda: campaign.undo(), True),
        (lambda: campaign.set_readout("yield:scale=log"), True),
        (lambda: campaign.add(right={"temperature": [120]}), True),
        (lambda: campaign.relate(measured(plates[0]).drop(columns="trial")), True),
    ]:
        fits.clear()
        assert sections(cache, path) == shown and fits == []
        change()
        fits.clear()
        before, shown = shown, sections(cache, path)
        assert shown != before and bool(fits) == needs_fit
        assert needs_fit or shown == sections(FindingsCache(), path)
