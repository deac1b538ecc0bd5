"""The made-up screen to practise on, and the results that its trials would give."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from pairbandit.campaign.campaign import Campaign
from pairbandit.searchspace.readouts import Readout
from pairbandit.searchspace.space import Space

_FOLDER = Path(__file__).parent.parent / "campaign" / "example"
_LEFT = {"substrate": _FOLDER / "substrates.csv"}
_RIGHT = {"catalyst": ["Pd", "Ni", "Cu", "Fe"], "temperature": [25, 60, 100]}
_READOUT = Readout("yield", unit="%", bounds=(0, 100))


def create(path: Path) -> Campaign:
    return Campaign.create(path, _LEFT, _RIGHT, readouts=_READOUT, aim="general")


def made_up_yield(space: Space, levels: Mapping[str, str]) -> str | None:
    """Return the example's yield for these levels, or None in any other campaign, which must never be offered one."""
    if space.names != [*_LEFT, *_RIGHT, _READOUT.name] or space.factors[0].cells[0] != _first_substrate():
        return None
    return _yields().get(f"{levels['catalyst']}-{levels['temperature']}C", {}).get(levels["substrate"])


@cache
def _first_substrate() -> dict[str, str]:
    return pd.read_csv(_LEFT["substrate"], dtype=str).iloc[0].to_dict()


@cache
def _yields() -> dict[str, dict[str, str]]:
    return pd.read_csv(_FOLDER / "yields.csv", index_col="id", dtype=str).to_dict()
