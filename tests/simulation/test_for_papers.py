"""Tables and figures for a paper."""

import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import pairbandit as pb

ODD = r"50% of #1 & a_b \input{x} | <b>"
POLICIES = [
    {"name": "uniform", "label": ODD},
    {"name": "oful", "label": r"OFUL, $\lambda$ = 1", "exploration": 0.3},
    {"name": "oful", "label": "twin", "exploration": 0.301},
    {"name": "linear-ts", "label": "a policy whose label goes on for far longer than any column is wide"},
]
SPEC = {"horizon": 150, "repeats": 3, "problems": [{"name": "finite", "d1": 2, "d2": 2, "grid": {"noise": [0.1, 1]}}]}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return pb.simulate(SPEC | {"policies": POLICIES}, tmp_path_factory.mktemp("sweep"), workers=1)


def test_a_table_marks_the_best_and_those_tied_with_it(result):
    labels = [policy["label"] for policy in POLICIES[:3]]
    rows = result.table(policies=labels, problem="finite (noise=0.1)").splitlines()[2:5]
    uniform, *close = (row.split(" | ")[-1].removesuffix(" |") for row in rows)
    mean, error = result.summary.loc[0, ["mean", "se"]]
    assert [float(part) for part in uniform.split(" ± ")] == pytest.approx([mean, error], abs=error / 15)
    assert all(own.startswith("*") for own in close) and any(own.startswith("**") for own in close)
    assert result.table(higher_is_better=True).splitlines()[2].count("**") == 4
    assert (
        r"a\_b \\input{x} \| &lt;b&gt;" in rows[0]
        and (result.folder / "summary.md").read_text("utf-8") == result.table()
    )


def test_a_latex_table_keeps_labels_as_text(result, tmp_path):
    table = result.table("latex")
    assert r"50\% of \#1 \& a\_b \textbackslash{}input\{x\}" in table and r"$\lambda$" in table and r"\textbf{" in table
    if shutil.which("pdflatex"):
        start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        (tmp_path / "t.tex").write_text(f"{start}\n{table}\\end{{document}}")
        subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True)


def looks(ax):
    return {line.get_label(): (line.get_color(), line.get_linestyle(), line.get_marker()) for line in ax.lines}


def test_a_policy_looks_the_same_in_every_figure_and_differs_in_grey(result, tmp_path):
    whole = looks(result.plot(problem="finite (noise=1)"))
    assert len({look[1:] for look in whole.values()}) == 4 and looks(result.plot("noise")) == whole
    assert looks(result.plot("noise", policies="twin")) == {"twin": whole["twin"]}
    other = pb.simulate(SPEC | {"policies": ["item-linucb", POLICIES[1], POLICIES[0]]}, tmp_path, workers=1)
    assert len(looks(other.plot("noise")).items() & whole.items()) == 2
    with pytest.raises(pb.InvalidInputError, match="policies"):
        result.plot(policies=["twins"])


@pytest.mark.parametrize("x", ["round", "noise"])
def test_a_figure_fits_a_column_and_shows_no_negative_regret(result, x):
    assert (result.curves["low"] < 0).any()
    ax = result.plot(x)
    ax.figure.draw_without_rendering()
    box, (width, height) = ax.figure.get_tightbbox(), ax.figure.get_size_inches()
    assert width == 3.3 and min(box.x0, box.y0) >= 0 and box.x1 <= width and box.y1 <= height
    assert min(text.get_fontsize() for text in ax.figure.findobj(Text) if text.get_text()) >= 8
    assert ax.get_window_extent().height / ax.figure.dpi > 1.4 and ax.get_ylim()[0] == 0
    assert all(np.min(path.vertices[:, 1]) >= 0 for band in ax.collections for path in band.get_paths())


def test_in_the_user_s_own_figure_the_legend_is_not_cut_off(result):
    figure = Figure(figsize=(3.3, 2.5))
    legend = result.plot("noise", policies=["twin"], ax=figure.add_subplot()).get_legend()
    assert figure.bbox.containsx(legend.get_window_extent().x1) and figure.get_figheight() == 2.5


def test_failed_runs_and_single_runs_are_not_passed_off_as_figures(tmp_path):
    problems = [{"name": "finite", "grid": {"noise": [0, 0.1]}}]
    spec = {"horizon": 20, "repeats": 1, "problems": problems, "policies": ["uniform", "oful", "unimodal-ts"]}
    with pytest.warns(pb.PairBanditWarning, match="1 failed run of unimodal-ts"):
        result = pb.simulate(spec, tmp_path, workers=1)
    assert "| unimodal-ts | failed | failed |" in result.table() and "95%" not in result.table()
    assert result.table().count("*") == 8
    with pytest.warns(pb.PairBanditWarning, match="failed runs of unimodal-ts"):
        result.plot()
    with pytest.raises(pb.InvalidInputError, match="logarithmic"):
        result.plot("noise", log="x")
