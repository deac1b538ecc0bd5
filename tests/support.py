"""Helpers that several test files share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pairbandit as pb

ROOT = Path(__file__).parent.parent
PACKAGE = Path(pb.__file__).parent
EXAMPLE = [PACKAGE / "campaign" / "example" / f"{name}.csv" for name in ("substrates", "conditions", "yields")]


def filled(plate):
    """A plate of the example, with its rewards."""
    yields = pd.read_csv(EXAMPLE[2], index_col=0)
    return plate.assign(reward=[yields.loc[pair] for pair in zip(plate["left"], plate["right"])])


def python(code, *arguments, **options):
    """What a fresh interpreter prints."""
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs third-party data that is not in the repository: ../shared/data/{name}")
    return path


def screen(name):
    return [shared_data(f"screens/{name}/{part}.csv") for part in ("left", "right", "outcomes")]


def unit_rows(count, dimension, rng):
    rows = rng.standard_normal((count, dimension))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


POLICIES = {
    "uniform": lambda seed: pb.Uniform(seed=seed),
    "oful": lambda seed: pb.OFUL(0.05, seed=seed),
    "oful-half-life": lambda seed: pb.OFUL(0.05, half_life=100, seed=seed),
    "ro-ucb": lambda seed: pb.RankOracleUCB(1, 0.05, 300, seed=seed),
    "ro-ucb-high-rank-no-noise": lambda seed: pb.RankOracleUCB(5, 0.0, 300, seed=seed),
    "low-oful": lambda seed: pb.LowOFUL(1, 0.05, 300, seed=seed),
    "estr-os": lambda seed: pb.ESTR(1, 0.05, 300, explore_rounds=12, seed=seed),
    "estr-bm": lambda seed: pb.ESTR(2, 0.0, 300, completion="burer-monteiro", seed=seed),
    "isse": lambda seed: pb.ISSE(1, 0.05, 300, seed=seed),
    "low-estr": lambda seed: pb.LowESTR(1, 0.05, 300, explore_rounds=15, seed=seed),
    "linear-ts": lambda seed: pb.LinearThompson(0.05, seed=seed),
    "lpa-etc": lambda seed: pb.LPAETC(1, 0.05, 300, explore_rounds=35, seed=seed),
    "lpa-estr": lambda seed: pb.LPAESTR(1, 0.05, 300, explore_rounds=15, seed=seed),
    "rage": lambda seed: pb.RAGE(0.05, seed=seed),
    "top-two": lambda seed: pb.TopTwo(0.05, seed=seed),
    "top-two-no-noise": lambda seed: pb.TopTwo(0.0, threshold="proven", seed=seed),
    "e-falb": lambda seed: pb.EpsilonFALB(0.05, 300, exploration=0.1, seed=seed),
    "e-falb-spectral": lambda seed: pb.EpsilonFALB(0.05, 300, base="spectral", exploration=0.1, seed=seed),
    "e-falb-g-optimal": lambda seed: pb.EpsilonFALB(0.0, 300, base="g-optimal", seed=seed),
    "e-falb-oful": lambda seed: pb.EpsilonFALB(0.05, 300, base=pb.OFUL, seed=seed),
    "ofuglb": lambda seed: pb.OFUGLB(3, seed=seed),
    "ofulog+": lambda seed: pb.OFUGLB(3, radius="ofulog+", seed=seed),
    "ofuglb-e": lambda seed: pb.OFUGLB(3, ellipsoid=True, seed=seed),
    "unimodal-ts": lambda seed: pb.UnimodalThompson(seed=seed),
    "rank1elim": lambda seed: pb.Rank1Elim(4, seed=seed),
    "rank1elim-kl": lambda seed: pb.Rank1Elim(2, kl=True, seed=seed),
    "bandit-pca": lambda seed: pb.BanditPCA(0.05, 300, seed=seed),
    "low-rank-ts": lambda seed: pb.LowRankThompson(seed=seed),
    "low-rank-ts-half-life": lambda seed: pb.LowRankThompson(half_life=100, seed=seed),
    "low-rank-ts-binary": lambda seed: pb.LowRankThompson("binary", seed=seed),
    "low-rank-ucb": lambda seed: pb.LowRankUCB(seed=seed),
    "low-rank-ucb-horizon": lambda seed: pb.LowRankUCB(150, seed=seed),
    "kernel-ucb": lambda seed: pb.KernelUCB(seed=seed),
    "recommender": lambda seed: pb.Recommender(seed=seed),
    "recommender-real": lambda seed: pb.Recommender("real", seed=seed),
    "recommender-half-life": lambda seed: pb.Recommender("real", half_life=100, seed=seed),
    "popularity": lambda seed: pb.Popularity(seed=seed),
    "item-ts": lambda seed: pb.ItemThompson(seed=seed),
    "item-linucb": lambda seed: pb.ItemLinUCB(seed=seed),
    "rescaled-ro-ucb": lambda seed: pb.Rescaled(pb.RankOracleUCB(2, 0.05, 300, seed=seed)),
    "rescaled-estr": lambda seed: pb.Rescaled(pb.ESTR(1, 0.05, 300, seed=seed)),
    "rescaled-e-falb": lambda seed: pb.Rescaled(pb.EpsilonFALB(0.05, 300, seed=seed)),
}
