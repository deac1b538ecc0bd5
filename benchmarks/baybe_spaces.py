"""BayBE (Fitzner et al., Digital Discovery 2025), at its defaults, on the problems of search_problems.py.

Its runs take long, so each is kept in benchmarks/.cache. Delete that folder to run them again.
"""

import time
import warnings
from collections.abc import Callable
from pathlib import Path

from harness import data

import numpy as np
import pandas as pd
from joblib import Memory
from search_problems import BATCH, BATCHES, FUNCTIONS, MINIMISED, drug_pairs, pool

kept = Memory(Path(__file__).parent / ".cache", verbose=0).cache


def _run(
    space, target, measure: Callable[[pd.DataFrame], pd.DataFrame], batches: int, size: int, seed: int
) -> tuple[dict[str, list], float]:
    """Return the columns of the trials with their results, and the mean processor seconds for a batch."""
    import torch
    from baybe import Campaign, active_settings

    torch.set_num_threads(1)
    active_settings.random_seed = seed
    is_listed = {"allow_recommending_already_measured": False} if space.continuous.is_empty else {}
    campaign, trials, started = Campaign(space, target, **is_listed), [], time.process_time()
    with warnings.catch_warnings(action="ignore"):
        for _ in range(batches):
            trials.append(measure(campaign.recommend(size)))
            campaign.add_measurements(trials[-1])
    return pd.concat(trials).to_dict("list"), (time.process_time() - started) / batches


def _on_table(table: pd.DataFrame, parameters: list, minimise: bool, batches: int, size: int, seed: int):
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    space = SearchSpace.from_dataframe(table.iloc[:, :-1], parameters)
    return _run(space, NumericalTarget(table.columns[-1], minimize=minimise), table.merge, batches, size, seed)


@kept
def on_pool(name: str, seed: int) -> tuple[dict[str, list], float]:
    from baybe.parameters import CategoricalParameter, NumericalDiscreteParameter, SubstanceParameter

    table, parameters = pool(name), []
    table = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    for title in table.columns[:-1]:
        levels = sorted(set(table[title]))
        if "SMILES" in title:
            parameters.append(SubstanceParameter(title, dict(zip(levels, levels))))
        else:
            parameters.append(
                (CategoricalParameter if isinstance(levels[0], str) else NumericalDiscreteParameter)(title, levels)
            )
    return _on_table(table, parameters, name in MINIMISED, BATCHES, BATCH, seed)


@kept
def on_drug_pairs(cell_line: str, seed: int) -> tuple[dict[str, list], float]:
    from baybe.parameters import SubstanceParameter

    smiles = pd.read_csv(data("drug_pairs/drugs.csv"), index_col="id")["smiles"].to_dict()
    return _on_table(
        drug_pairs(cell_line), [SubstanceParameter(side, smiles) for side in ("left", "right")], False, 6, 16, seed
    )


@kept
def on_function(name: str, is_noisy: bool, seed: int) -> tuple[dict[str, list], float]:
    from baybe.constraints import ContinuousLinearConstraint
    from baybe.parameters import CategoricalParameter, NumericalContinuousParameter
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    function, rng = FUNCTIONS[name], np.random.default_rng(seed)
    ranges = function.ranges | dict.fromkeys(function.parts, (0, 1))
    parameters = [NumericalContinuousParameter(title, ends) for title, ends in ranges.items()]
    parameters += [CategoricalParameter(title, levels) for title, levels in function.categories.items()]
    sums = [ContinuousLinearConstraint(list(function.parts), "=", rhs=1.0)] if function.parts else None

    def measure(settings: pd.DataFrame) -> pd.DataFrame:
        return settings.assign(y=function.measured(settings, is_noisy, rng))

    return _run(SearchSpace.from_product(parameters, sums), NumericalTarget("y"), measure, BATCHES, BATCH, seed)
