"""What repeats cost where results are exact: campaigns on the reaction screens, in plates of 16, with no noise added.

With EARLIER set to the `src` folder of another checkout, that release's campaigns are run too, without repeats.
"""

import os
import subprocess
import sys
from io import StringIO
from itertools import product

from harness import in_parallel, run_parts, screen, target

import numpy as np
import pandas as pd
from lab import REACTIONS, forbid_gaps, mean_and_error, new_campaign, true_table
from screens import BUDGETS
from trust import judged

AIMS, SEEDS = ("pairs", "each", "general"), range(24)


def outcome(name: str, aim: str, seed: int, repeats: bool | None) -> float:
    """For `pairs`, the share of wells that found a new pair in the best 5%; otherwise the answer's loss."""
    truth, found = true_table(name), set()
    budget = {"pairs": BUDGETS[name], "each": max(96, 3 * len(truth)), "general": 96}[aim]
    with new_campaign(*screen(name)[:2], readouts="y", aim=aim, seed=seed, repeats=repeats) as campaign:
        factors = forbid_gaps(campaign, truth)
        for done in range(0, budget, 16):
            plate = campaign.suggest(min(16, budget - done))
            pairs = list(zip(*(plate[factor] for factor in factors)))
            campaign.record(plate.assign(y=[truth.loc[pair] for pair in pairs]))
            found.update(pairs)
        if aim != "pairs":
            return judged(campaign.answer(), truth, aim)["loss"]
    least = np.nanquantile(truth, 0.95)
    return sum(truth.loc[pair] >= least for pair in found) / budget


def outcomes(repeats: bool | None) -> pd.DataFrame:
    """A row for each seed and a column for each aim, with the mean over the screens."""
    found = in_parallel(outcome, ((name, aim, seed, repeats) for seed, aim, name in product(SEEDS, AIMS, REACTIONS)))
    return pd.DataFrame(np.reshape(found, (len(SEEDS), len(AIMS), -1)).mean(axis=2), columns=AIMS)


def repeats() -> None:
    never, default = outcomes(False), outcomes(None)
    before = never
    if earlier := os.environ.get("EARLIER"):
        program = [sys.executable, "-c", "from exact import outcomes; print(outcomes(False).to_csv(index=False))"]
        paths = {"PYTHONPATH": os.pathsep.join([earlier, os.path.dirname(os.path.abspath(__file__))])}
        before = pd.read_csv(StringIO(subprocess.check_output(program, env=os.environ | paths, text=True)))
    for aim in AIMS:
        what, sign = ("hits a well", -1) if aim == "pairs" else ("loss", 1)
        print(f"{aim}, {what}: {mean_and_error(never[aim])} with no repeats, {mean_and_error(default[aim])} by default")
        if earlier:
            worse = sign * (never[aim].mean() - before[aim].mean()) / np.hypot(never[aim].sem(), before[aim].sem())
            target(f"errors by which no repeats is worse than the earlier {mean_and_error(before[aim])}", worse, most=2)
        target("share by which the default is worse", sign * (default[aim].mean() / before[aim].mean() - 1), most=0.1)


if __name__ == "__main__":
    run_parts(repeats)
