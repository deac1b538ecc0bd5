"""Campaigns that are run against a table of known results, as a laboratory would run them."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import screen

import numpy as np
import pandas as pd

import pairbandit as pb
from pairbandit.ingest.known import known_screen

REACTIONS = ["ch_arylation", "ni_borylation", "amidation", "deoxyfluorination", "buchwald_hartwig"]
#: The files of ../shared/data/flat: their left factors, right factors and readouts.
FLAT = {
    "amidation.csv": (["nucleophile_name"], ["activator_name", "base_name", "solvent_name"], ["yield"]),
    "cn-processed.csv": (["substrate_id", "additive_id"], ["ligand_name", "base_name"], ["yield"]),
    "deoxyf.csv": (["substrate_name"], ["base_name", "fluoride_name"], ["yield"]),
    "experiments_yield_and_cost.csv": (
        ["ligand"], ["base", "solvent", "concentration", "temperature"], ["yield", "cost:goal=minimise"],
    ),
    "nib-etoh.csv": (["electrophile_id"], ["ligand_name"], ["yield"]),
    "nib-meoh.csv": (["electrophile_id"], ["ligand_name"], ["yield"]),
}  # fmt: skip


@contextmanager
def new_campaign(*arguments: Any, **options: Any) -> Iterator[pb.Campaign]:
    with (
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore", category=pb.PairBanditWarning),
        pb.Campaign.create(Path(folder, "screen.db"), *arguments, **options) as campaign,
    ):
        yield campaign


def run_plate(campaign: pb.Campaign, truth: pd.DataFrame, factors: list[str], count: int) -> pd.DataFrame:
    """Suggest a plate and record its results. `truth` has a column for each factor and each readout."""
    plate = campaign.suggest(count)
    plate = plate.drop(columns=truth.columns.difference(factors), errors="ignore").merge(truth, on=factors, how="left")
    campaign.record(plate)
    return plate


def true_table(name: str) -> pd.DataFrame:
    """A prepared screen's results, left by right, with NaN where it has none."""
    known = known_screen(*screen(name))
    return pd.DataFrame(known.values[0], *(side.ids for side in known.space.sides))


def forbid_gaps(campaign: pb.Campaign, truth: pd.DataFrame) -> list[str]:
    """Rule out the pairs that the table lacks. Returns the names of the campaign's two factors."""
    factors = list(campaign.columns())
    if (gaps := np.argwhere(truth.isna())).size:
        campaign.forbid(pd.DataFrame(dict(zip(factors, (truth.index[gaps[:, 0]], truth.columns[gaps[:, 1]])))))
    return factors


def joined(name: str) -> tuple[pd.DataFrame, list[str], list[str]]:
    """A prepared screen as one table with its factors and descriptors, and its left and right factors."""
    left, right, outcomes = screen(name)
    table, sides = pd.read_csv(outcomes).rename(columns={"reward": "yield"}), []
    for side, path in (("left", left), ("right", right)):
        meta = pd.read_csv(path.with_stem(f"{side}_meta"))
        sides.append([title for title in meta.columns[1:] if not title.endswith(("_smiles", "_inchi"))])
        described = meta[["id", *sides[-1]]].merge(
            pd.read_csv(path).add_prefix(f"{side}:"), left_on="id", right_on=f"{side}:id"
        )
        table = table.merge(described, left_on=side, right_on="id").drop(columns=[side, "id", f"{side}:id"])
    return table, sides[0], sides[1]


def mean_and_error(values: Any, digits: int = 3) -> str:
    runs = np.asarray(values, float)
    return f"{runs.mean():.{digits}f} ({runs.std(ddof=1) / np.sqrt(len(runs)):.{digits}f})"
