"""The published baselines for yes/no rewards against their reference figures, with our defaults beside them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from harness import in_parallel, run_parts, target

import numpy as np

import pairbandit as pb

#: Our defaults were not tuned on these problems.
DEFAULTS = {
    "LowRankThompson": partial(pb.LowRankThompson, "binary"),
    "LowRankUCB": pb.LowRankUCB,
    "Recommender": pb.Recommender,
    "Uniform": pb.Uniform,
}
#: For each S, the mean regret and its sd over runs: from the authors' plot, and from a separate implementation.
PUBLISHED = {
    "OFUGLB": {4: (25.8, 4.1), 6: (19.3, 1.8), 8: (13.0, 2.2), 10: (9.0, 1.4)},
    "OFULog+": {4: (120, 5), 6: (78, 2), 8: (50, 5), 10: (37, 3)},
    "OFUGLB-e": {4: (38, 2), 10: (76, 24)},
}
#: For each (K, T), the same from a separate implementation, since the authors stored none.
RANK_ONE = {
    (4, 300_000): {"UnimodalThompson": (74, 12), "Rank1ElimKL": (2460, 380), "Rank1Elim": (10_810, 110)},
    (16, 300_000): {"UnimodalThompson": (492, 43), "Rank1ElimKL": (15_400, 3400), "Rank1Elim": (54_000, 10_900)},
    (128, 2_000_000): {"Rank1ElimKL": (193_000, 53_000), "Rank1Elim": (883_000, 103_000)},
}


def measure(
    what: str, policy: Callable[..., Any], problem: Callable[..., Any], horizon: int, runs: int,
    reference: tuple[float, float] | None = None,
) -> None:  # fmt: skip
    def regret(seed: int) -> float:
        return pb.run(policy(seed=3 * seed), problem(seed=3 * seed + 1), horizon, seed=3 * seed + 2).final_regret

    regrets = np.array(in_parallel(regret, ((seed,) for seed in range(runs))))
    found = f"{what}: {regrets.mean():.1f}, sd {regrets.std(ddof=1):.1f} over {runs} runs"
    if reference:
        target(
            f"{found}; the reference's sds from its {reference[0]}",
            abs(regrets.mean() - reference[0]) / reference[1],
            most=1,
        )
    else:
        print(found, flush=True)


def logistic() -> None:
    options: dict[str, Any] = {"OFUGLB": {}, "OFULog+": {"radius": "ofulog+"}, "OFUGLB-e": {"ellipsoid": True}}
    for bound in (4, 6, 8, 10):
        problem = partial(pb.problems.Logistic, bound)
        for name, policy in (
            {name: partial(pb.OFUGLB, bound, **own) for name, own in options.items()} | DEFAULTS
        ).items():
            measure(f"S = {bound}, {name}", policy, problem, 4000, 10, PUBLISHED.get(name, {}).get(bound))


def rank_one() -> None:
    for (size, horizon), references in RANK_ONE.items():
        elimination = partial(pb.Rank1Elim, horizon)
        policies = {
            "UnimodalThompson": pb.UnimodalThompson,
            "Rank1Elim": elimination,
            "Rank1ElimKL": partial(elimination, kl=True),
        }
        for name, reference in references.items():
            problem = partial(pb.problems.BernoulliRankOne, size)
            measure(f"K = {size}, {name}", policies[name], problem, horizon, 6 if size > 16 else 10, reference)


def rank_one_defaults() -> None:
    for size in (4, 16):
        for name, policy in DEFAULTS.items():
            measure(f"K = {size}, {name}", policy, partial(pb.problems.BernoulliRankOne, size), 300_000, 4)


if __name__ == "__main__":
    run_parts(logistic, rank_one, rank_one_defaults)
