"""BayBE (Fitzner et al., Digital Discovery 2025) on a screen whose outcomes are known."""

import time
import warnings

import numpy as np
import pandas as pd

from pairbandit.ingest.known import KnownScreen
from pairbandit.searchspace.factors import Factor

#: What `screens.py baybe_tuning` chooses among: how levels are described, and the acquisition function.
SETTINGS = [(levels, rule) for levels in ("one-hot", "components") for rule in ("qLogEI", "qUCB")]
BEST_SETTING = ("one-hot", "qUCB")
_COMPONENTS = 10


def parameter(factor: Factor, levels: str):
    """Numbers stay numbers. Descriptors become principal components, which BayBE fits much faster."""
    from baybe.parameters import CategoricalParameter, CustomDiscreteParameter, NumericalDiscreteParameter

    if factor.numbers:
        return NumericalDiscreteParameter(factor.name, factor.levels.tolist())
    varied = factor.features[:, np.ptp(factor.features, axis=0) > 0]
    if levels == "one-hot" or len(np.unique(varied, axis=0)) < len(varied):
        return CategoricalParameter(factor.name, factor.ids)
    u, s, _ = np.linalg.svd((varied - varied.mean(axis=0)) / varied.std(axis=0), full_matrices=False)
    components = pd.DataFrame((u * s)[:, s > 1e-6 * s[0]][:, :_COMPONENTS], factor.ids).add_prefix("pc")
    return CustomDiscreteParameter(factor.name, components, decorrelate=False)


def baybe_run(
    known: KnownScreen, first: np.ndarray, budget: int, seed: int, levels: str, rule: str | None
) -> tuple[np.ndarray, float]:
    """The cells that it pulls after the first batch, with those, and its mean processor seconds for a batch."""
    import torch
    from baybe import Campaign, active_settings
    from baybe.objectives import ParetoObjective
    from baybe.recommenders import BotorchRecommender
    from baybe.searchspace import SearchSpace
    from baybe.targets import NumericalTarget

    torch.set_num_threads(1)
    active_settings.random_seed = seed
    space, cells = known.space, np.flatnonzero(known.arms.offer.allowed)
    table = pd.DataFrame(space.named_pairs(*np.divmod(cells, space.shape[1])), cells).infer_objects()
    targets = [NumericalTarget(readout.name, minimize=readout.goal == "minimise") for readout in space.readouts]
    campaign = Campaign(
        SearchSpace.from_dataframe(table, [parameter(factor, levels) for factor in space.factors]),
        targets[0] if len(targets) == 1 else ParetoObjective(targets),
        BotorchRecommender(acquisition_function=rule),
        allow_recommending_already_measured=False,
    )
    pulled, batch, times = first, first, []
    while len(pulled) < budget:
        results = {readout.name: values.flat[batch] for readout, values in zip(space.readouts, known.values)}
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            campaign.add_measurements(table.loc[batch].assign(**results))
            chosen = campaign.recommend(min(len(first), budget - len(pulled)))
        times.append(time.process_time() - started)
        batch = chosen.merge(table.reset_index())["index"].to_numpy()
        pulled = np.append(pulled, batch)
    assert len(set(pulled)) == budget
    return pulled, float(np.mean(times))
