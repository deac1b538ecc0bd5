"""Metrics, paired differences, grid columns and plots."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pairbandit as pb
from pairbandit.figures.labels import label_text
from pairbandit.simulation.spec import build_policy, build_problem, read_spec

SPEC = {
    "horizon": 300,
    "repeats": 5,
    "metrics": ["own_policies:last_gap"],
    "problems": [{"name": "finite", "d1": 2, "d2": 2, "n_left": 3, "n_right": 3, "grid": {"noise": [0.3, 0.01]}}],
    "policies": [
        {"name": "oful", "label": r"=OFUL, $\lambda$ tuned", "grid": {"ridge": [0.1, 1], "noise": [0.1]}},
        "top-two",
        "uniform",
    ],
}
OFUL = SPEC["policies"][0]["label"]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return pb.simulate(SPEC, tmp_path_factory.mktemp("sweep"), workers=1)


def test_the_metrics_are_those_of_the_same_run_made_by_hand(result):
    spec, seeds = read_spec(SPEC), np.random.SeedSequence([0, 2]).generate_state(3).tolist()
    problem = build_problem(spec.problems[0], seeds[0], 2)
    policy = build_policy(spec.policies[2], problem, 300, seeds[2])
    played, arms = pb.run(policy, problem, 300, seed=seeds[1]), problem.arms(0)
    gap = problem.best_reward() - problem.mean_reward(policy.recommend(arms))
    row = result.runs().query("policy == 'top-two' and noise == 0.3 and repeat == 2").iloc[0]
    expected = [gap, gap > 0, np.linalg.norm(policy.estimate - problem.theta), played.samples, policy.is_done(arms)]
    assert row[["simple_regret", "wrong", "theta_error", "samples", "stopped"]].tolist() == pytest.approx(
        [*map(float, expected)]
    )
    assert row["last_gap"] == pytest.approx(np.diff(played.regret)[-1])
    assert row["regret"] == pytest.approx(played.final_regret + gap * (300 - played.samples))


def test_the_summary_has_each_metric_s_mean_where_it_applies(result):
    summary, runs = result.summary.query("noise == 0.01").set_index("policy"), result.runs().query("noise == 0.01")
    samples = runs.query("policy == 'top-two'")["samples"]
    assert summary.loc["top-two", ["samples", "samples_se"]].tolist() == pytest.approx([samples.mean(), samples.sem()])
    assert samples.min() < 300 and summary.loc["uniform", ["simple_regret", "theta_error", "samples"]].isna().all()


def test_grid_values_are_columns_and_a_policy_s_is_told_from_a_problem_s(result):
    for table in (result.summary, result.curves, result.runs()):
        assert set(table["noise"]) == {0.3, 0.01} and set(table["policy_noise"].dropna()) == {0.1}
    assert set(result.runs()["ridge"].dropna()) == {0.1, 1}


def test_differences_are_paired(result):
    runs = result.runs().query("noise == 0.3 and phase == 'report'")
    ours, theirs = (runs[runs["policy"].str.contains(name)]["regret"] for name in ("OFUL", "uniform"))
    row = result.differences("uniform").iloc[0]
    assert (row["policy"], row["runs"]) == (OFUL, 5)
    assert (row["low"], row["high"]) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval())
    assert pd.read_csv(result.folder / "differences.csv")["mean"][1] == pytest.approx(-row["mean"])
    assert result.differences("top-two", "simple_regret")["runs"].tolist() == [5, 0, 5, 0]


def test_a_plot_against_a_grid_s_value_has_the_means_and_a_legend_outside(result, tmp_path):
    ax = result.plot("noise", log="xy")
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    means = result.summary.query("policy == 'uniform'").sort_values("noise")[["noise", "mean"]]
    assert [line.get_label() for line in ax.lines] == [OFUL, "top-two", "uniform"]
    assert ax.lines[2].get_xydata() == pytest.approx(means.to_numpy())
    ax.figure.savefig(tmp_path / "plot.pdf")
    assert not ax.get_legend().get_window_extent().overlaps(ax.get_window_extent())
    for path in (tmp_path / "plot.pdf", result.folder / "regret.pdf"):
        assert b"/Type3" not in path.read_bytes() and b"/FontFile2" in path.read_bytes()
    assert len(result.plot(problem="finite (noise=0.3)").lines) == 3 and len(result.plot().lines) == 6


def test_a_policy_s_grid_is_plotted_when_every_point_is_reported(result, tmp_path):
    with pytest.raises(pb.InvalidInputError, match='tuning = "none"'):
        result.plot("ridge")
    ax = pb.simulate(SPEC | {"tuning": "none", "repeats": 2}, tmp_path, workers=1).plot("ridge", "theta_error")
    assert [line.get_xdata().tolist() for line in ax.lines] == [[0.1, 1], [0.1, 1]]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"$\lambda = 1$", r"$\lambda = 1$"),
        ("$5 to $10", r"\$5 to \$10"),
        (r"$\bad$ $x$", r"\$\bad\$ $x$"),
        ("_a", " _a"),
    ],
)
def test_only_sound_mathematics_is_set_as_such(text, shown):
    assert label_text(text) == shown


@pytest.mark.parametrize(
    ("metrics", "message"),
    [(["regrett"], "module:function"), ("a:b", "a list"), (["own_policies:gone"], "no function")],
)
def test_a_mistaken_metric_is_named(tmp_path, metrics, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        pb.simulate(SPEC | {"metrics": metrics}, tmp_path)
