"""The pools, the test functions and the drug pairs that spaces.py searches, apart from any method of searching them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property

from harness import data

import numpy as np
import pandas as pd

BATCHES, BATCH = 10, 5
#: The defaults were chosen on the first half of the pools.
TUNED_POOLS = ("direct_arylation", "agnp", "crossed_barrel", "oer_plate_3496")
HELD_OUT_POOLS = ("autoam", "hplc", "p3ht", "perovskites")
MINIMISED = ("oer_plate_3496", "perovskites")
#: In a noisy run, the noise's sd is this share of the gap between the best setting and the mean one.
NOISE = 0.05


@cache
def pool(name: str) -> pd.DataFrame:
    """A row for each candidate. The last column is the readout, and the others are factors."""
    return pd.read_csv(data(f"pools/{name}.csv")).drop(columns="entry", errors="ignore")


def pool_gap(name: str, found: np.ndarray) -> float:
    """How far the best of these results is from the pool's best, where the mean candidate's gap is 1."""
    sign = -1 if name in MINIMISED else 1
    values = sign * pool(name).iloc[:, -1].to_numpy()
    return float((values.max() - np.max(sign * np.asarray(found))) / (values.max() - values.mean()))


@cache
def drug_pairs(cell_line: str) -> pd.DataFrame:
    """One cell line's synergies as left, right and synergy, with a row for each unordered pair."""
    rows = pd.read_csv(data("drug_pairs/synergy.csv")).query("cell_line == @cell_line")
    left, right = np.sort(rows[["drug_a", "drug_b"]].to_numpy(str), axis=1).T
    return rows.assign(left=left, right=right).groupby(["left", "right"], as_index=False)["synergy"].mean()


def cell_lines() -> list[str]:
    return sorted(set(pd.read_csv(data("drug_pairs/synergy.csv"))["cell_line"]))


@dataclass(frozen=True)
class Function:
    """A function to maximise, of ranges, of categories and of the parts of a mixture that sums to 1."""

    value: Callable[[pd.DataFrame], np.ndarray]
    best: float
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    parts: tuple[str, ...] = ()

    def random(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        columns = {name: rng.uniform(*ends, count) for name, ends in self.ranges.items()}
        columns |= {name: rng.choice(levels, count) for name, levels in self.categories.items()}
        shares = rng.dirichlet(np.ones(len(self.parts)), count).T if self.parts else ()
        return pd.DataFrame(columns | dict(zip(self.parts, shares)))

    @cached_property
    def mean_gap(self) -> float:
        return self.best - float(self.value(self.random(100_000, np.random.default_rng(0))).mean())

    def gap(self, settings: pd.DataFrame) -> float:
        """How far the truly best of these settings is from the maximum, where the mean setting's gap is 1."""
        return (self.best - float(self.value(settings).max())) / self.mean_gap

    def measured(self, settings: pd.DataFrame, is_noisy: bool, rng: np.random.Generator) -> np.ndarray:
        return self.value(settings) + is_noisy * NOISE * self.mean_gap * rng.standard_normal(len(settings))


def hartmann(settings: pd.DataFrame) -> np.ndarray:
    """The six-dimensional Hartmann function (Dixon and Szego, 1978), with its sign turned."""
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [[1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
               [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381]]  # fmt: skip
    x = settings[[f"x{n}" for n in range(1, 7)]].to_numpy(float)[:, None]
    return np.exp(-np.sum(steepness * (x - 1e-4 * np.array(centres)) ** 2, axis=2)) @ [1.0, 1.2, 3.0, 3.2]


def reaction(settings: pd.DataFrame) -> np.ndarray:
    """A made-up yield. Each ligand has its own height and best temperature, and the base moves the best time."""
    height = settings["ligand"].map({"L1": 70.0, "L2": 100.0, "L3": 45.0, "L4": 85.0}).to_numpy(float)
    warmth = settings["ligand"].map({"L1": 60.0, "L2": 105.0, "L3": 80.0, "L4": 75.0}).to_numpy(float)
    is_weak = (settings["base"] == "weak").to_numpy()
    temperature, hours, equivalents = settings[["temperature", "hours", "equivalents"]].to_numpy(float).T
    misses = [(temperature - warmth) / 30, (hours - np.where(is_weak, 17, 7)) / 10, (equivalents - 2.2) / 1.1]
    return height * np.where(is_weak, 1.0, 0.8) * np.exp(-np.sum(np.square(misses), axis=0))


def blend(settings: pd.DataFrame) -> np.ndarray:
    """A made-up property of five parts: a broad, lower peak, and a narrow, higher one on a face of the simplex."""
    x = settings[list("abcde")].to_numpy(float)
    narrow = np.exp(-np.sum((x - [0.5, 0.0, 0.3, 0.2, 0.0]) ** 2, axis=1) / 0.12)
    return np.maximum(narrow, 0.6 * np.exp(-np.sum((x - [0.1, 0.4, 0.1, 0.1, 0.3]) ** 2, axis=1) / 0.25))


FUNCTIONS = {
    "Hartmann-6": Function(hartmann, 3.32237, {f"x{n}": (0, 1) for n in range(1, 7)}),
    "mixed": Function(
        reaction, 100.0, {"temperature": (40, 120), "hours": (1, 24), "equivalents": (1, 3)},
        {"ligand": ["L1", "L2", "L3", "L4"], "base": ["weak", "strong"]},
    ),
    "mixture": Function(blend, 1.0, parts=tuple("abcde")),
}  # fmt: skip
