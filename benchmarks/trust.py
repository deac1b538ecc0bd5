"""Whether answers can be trusted: campaigns with default settings, on screens with noise and with plates that drift.

Each run has 12 plates of 24 wells, three of them standards, and asks for the answer after each plate.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

from harness import in_parallel, run_parts, screen, target

import numpy as np
import pandas as pd
from lab import REACTIONS, forbid_gaps, mean_and_error, new_campaign, true_table

AIMS, NOISES, SHIFT = ("pairs", "each", "general", "selective"), (0.0, 0.15, 0.35), 0.7
PLATES, WELLS, STANDARDS = 12, 24, {"A1": 0.25, "B4": 0.5, "D6": 0.9}
#: The made-up screens have the items of this one.
LAYOUT = "deoxyfluorination"


class Case(NamedTuple):
    """`noise` and `shift` are sds, as shares of the screen's."""

    screen: str
    aim: str
    noise: float
    shift: float
    seed: int


def true_values(name: str, rng: np.random.Generator) -> tuple[pd.DataFrame, float]:
    """The table, and the sd that noise is measured by."""
    table = true_table(name if name in REACTIONS else LAYOUT)
    if name == "pure noise":
        return table * 0 + 50, 8.0
    if name == "sparse":  # the tenth that works is partly the screen's best, and partly luck; most hits are weak
        works = (table + table.stack().std() * rng.standard_normal(table.shape)).stack().rank(pct=True).unstack() > 0.9
        table = (works * np.minimum(rng.exponential(25, table.shape), 100)).loc[table.index, table.columns]
    return table, float(np.nanstd(table))


def judged(answer: pd.DataFrame, truth: pd.DataFrame, aim: str) -> dict[str, float]:
    """The winners against the truth, in the readout's unit."""
    rows = answer if aim == "each" else answer[:1]
    if aim == "general":
        values, best, usual = truth.mean()[rows["right"]].to_numpy(), truth.mean().max(), truth.mean().mean()
    elif aim == "selective":
        leads = truth[wanted := rows["right"][0]] - truth.drop(columns=wanted).max(axis=1)
        values, best, usual = leads[rows["left"]].to_numpy(), leads.max(), leads.mean()
    else:
        values = np.array([truth.loc[pair] for pair in zip(rows["left"], rows["right"])])
        best = truth.max(axis=1)[rows["left"]].to_numpy() if aim == "each" else truth.max(axis=None)
        usual = np.nanmean(truth)
    return {
        "held": np.mean((rows["low"] - 1e-9 <= values) & (values <= rows["high"] + 1e-9)),
        "over": np.mean(rows["predicted"] - values),
        "value": values.mean(),
        "loss": np.mean(best - values) / (np.mean(best) - usual or 1.0),
        "close": np.mean(best - values <= answer.attrs["tolerance"]),
    }


def replay(case: Case) -> list[dict[str, object]]:
    """What was said after each plate."""
    rng = np.random.default_rng([case.seed, round(100 * case.noise), *map(ord, case.screen + case.aim)])
    truth, sd = true_values(case.screen, rng)
    lists, said = screen(case.screen if case.screen in REACTIONS else LAYOUT)[:2], []
    standards = pd.DataFrame({"well": list(STANDARDS), "y": np.nanmax(truth) * np.array(list(STANDARDS.values()))})
    standards["trial"], options = "standard", {"target": truth.mean().idxmax()} if case.aim == "selective" else {}
    with new_campaign(*lists, readouts="y", aim=case.aim, seed=int(rng.integers(2**31)), **options) as campaign:
        factors = forbid_gaps(campaign, truth)
        for number in range(1, PLATES + 1):
            plate = campaign.suggest(wells=WELLS, controls=list(STANDARDS))
            plate["y"] = [truth.loc[pair] for pair in zip(*(plate[name] for name in factors))]
            plate = pd.concat([plate, standards])[["trial", "well", "y"]]
            plate["y"] += sd * (case.shift * rng.standard_normal() + case.noise * rng.standard_normal(len(plate)))
            campaign.record(plate)
            answer = campaign.answer()
            row = case._asdict() | {"plate": number, "sd": sd} | judged(answer, truth, case.aim)
            row |= {key: answer.attrs.get(key) for key in ("verdict", "stop", "tolerance", "gain", "confidence")}
            if case.screen == "pure noise":
                effects = campaign.best()["effects"]
                row["effects"] = np.mean((effects["low"] > 0) | (effects["high"] < 0))
            said.append(row)
    return said


def cases(seeds: range) -> list[Case]:
    """The made-up screens get three times the seeds, as there is only one of each."""
    more = range(3 * seeds.start, 3 * seeds.stop)
    found = [Case(*own) for own in product(REACTIONS, AIMS, NOISES, (0.0, SHIFT), seeds)]
    found += [Case("sparse", *own) for own in product(AIMS, (0.0, 0.15), [0.0], more)]
    return found + [
        Case("pure noise", aim, 1.0, 0.0, seed) for aim in AIMS for seed in range(2 * more.start, 2 * more.stop)
    ]


@cache
def watched(seeds: range = range(2)) -> pd.DataFrame:
    return pd.DataFrame([row for run in in_parallel(replay, ((case,) for case in cases(seeds))) for row in run])


def by_run(rows: pd.DataFrame, column: str) -> pd.Series:
    return rows.groupby(list(Case._fields))[column].mean()


def intervals(said: pd.DataFrame | None = None) -> None:
    said = watched() if said is None else said
    said = said.assign(
        over=said["over"] / said["sd"], kind=said["screen"].where(~said["screen"].isin(REACTIONS), "real")
    )
    for column in ("held", "over"):
        print(said.pivot_table(column, ["kind", "noise", "shift"], "aim").round(2))
    noisy = said[(said["kind"] == "real") & (said["noise"] > 0)]
    for (aim, shift), own in noisy.groupby(["aim", "shift"]):
        held, over = by_run(own, "held"), by_run(own, "over")
        target(
            f"{aim}, shift {shift}: intervals that hold, {mean_and_error(held, 2)}", held.mean(), least=0.8, most=0.97
        )
        target(f"{aim}, shift {shift}: overstatement in sds, {mean_and_error(over, 2)}", over.mean(), most=0.1)
    effects = by_run(said[said["kind"] == "pure noise"], "effects")
    target(f"effects that exclude 0 under pure noise, {mean_and_error(effects)}", effects.mean(), most=0.15)


def drift(said: pd.DataFrame | None = None) -> None:
    said = watched() if said is None else said
    real = said[said["screen"].isin(REACTIONS)]
    print(real.pivot_table("loss", ["noise", "shift"], "aim").round(3))
    steady, shifted = (by_run(real[real["shift"] == shift], "loss") for shift in (0.0, SHIFT))
    what = f"loss with shifted plates, {mean_and_error(shifted)}, over that with none, {mean_and_error(steady)}"
    target(what, shifted.mean() / steady.mean(), most=1.1)


def stopping(said: pd.DataFrame | None = None) -> None:
    said = watched() if said is None else said
    for name, own in said[said["verdict"] == "settled"].groupby("screen"):
        close = by_run(own, "close")
        target(f"{name}: settled answers within the tolerance, in {len(close)} runs", close.mean(), least=0.85)
    runs, real = list(Case._fields), said["screen"].isin(REACTIONS)
    for label, kind in (("", said[real]), *said[~real].groupby("screen")):
        for aim, own in kind.groupby("aim"):
            last, stopped = own.groupby(runs).last(), own[own["stop"]].groupby(runs).first()
            regretted = last["value"][stopped.index] - stopped["value"] > stopped["tolerance"]
            what, share = f"{label or 'real screens'}, {aim}: runs that stop", len(stopped) / len(last)
            what += f", on average after plate {stopped['plate'].mean():.1f}"
            if label or aim not in ("pairs", "each"):
                print(f"{what}: {share:.2f}; of those, too soon: {regretted.mean():.2f}")
            else:
                target(what, share, least=0.5)
                target("of those, too soon: going on gained over the tolerance", regretted.mean(), most=0.2)


if __name__ == "__main__":
    run_parts(intervals, drift, stopping)
