"""A made-up screen with several factors and readouts, as one table."""

from itertools import product

import numpy as np
import pandas as pd

LEFT, RIGHT = ["substrate"], ["ligand", "solvent", "temperature"]
FACTORS = LEFT + RIGHT
LEVELS = {
    "substrate": ["s1", "s2", "s3", "s4"],
    "ligand": ["XPhos", "SPhos", "PPh3", "dppf"],
    "solvent": ["THF", "1,4-dioxane"],
    "temperature": [40, 60, 100],
}
PRICES = {"XPhos": 9, "SPhos": 5, "PPh3": 1, "dppf": 7}


def _truth():
    """XPhos is the best on average, but s4 does better with dppf. Heat and THF always help."""
    table = pd.DataFrame(product(*LEVELS.values()), columns=FACTORS)
    ease = table["substrate"].map({"s1": 30, "s2": 20, "s3": 10, "s4": 0})
    ligand = table["ligand"].map({"XPhos": 30, "SPhos": 15, "PPh3": 0, "dppf": 5})
    special = 40 * ((table["substrate"] == "s4") & (table["ligand"] == "dppf"))
    noise = np.random.default_rng(0).normal(0, 0.5, len(table))
    table["yield"] = (
        ease + ligand + special + 10 * (table["solvent"] == "THF") + table["temperature"] / 5 + noise
    ).round(2)
    return table.assign(cost=table["ligand"].map(PRICES) + table["temperature"] / 50)


TRUTH = _truth()


def measured(plate, readouts=("yield",)):
    return plate.drop(columns=list(readouts)).merge(TRUTH[[*FACTORS, *readouts]], on=FACTORS, how="left")


def run(campaign, plates, size=12, readouts=("yield",), **wishes):
    for _ in range(plates):
        campaign.record(plate := measured(campaign.suggest(size, **wishes), readouts))
    return plate
