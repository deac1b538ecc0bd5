"""Every example runs, every link leads somewhere, and the references are complete."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from support import PACKAGE, ROOT, filled, python

import pairbandit as pb
from pairbandit.cli import app, main
from pairbandit.saving.fields import fill, trees_of
from pairbandit.tables.writing import write_table

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
#: These need a running service, so tests/service/test_how_to.py runs them.
SERVED = [page for page in PAGES if "```bash" in page.read_text("utf-8")]
#: Blocks of these kinds are not run: output, settings, and commands for installing and deploying.
SHOWN = ("text", "ini", "console", "powershell")
WITH_DOCTESTS = [path for path in sorted(PACKAGE.rglob("*.py")) if ">>>" in path.read_text("utf-8")]
NEW_RULE = """
import pairbandit as pb
pb.testing.check_policy(lambda seed: pb.KernelGreedy(0.2, seed=seed))
spec = {"horizon": 3, "repeats": 2, "problems": ["finite"], "policies": ["kernel-greedy:epsilon=0.2"]}
result = pb.simulate(spec, "results", workers=1)
print(result.summary["policy"].tolist(), len(result.failures))
"""


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[0] != "pairbandit":  # the README's installation, which .ci/run carries out
        assert line.startswith("python3 -m venv")
        return
    if words[1] == "record" and words[3].startswith("plate"):  # the reader's part
        plate = Path(words[3])
        table = pd.read_excel(plate) if plate.suffix == ".xlsx" else pd.read_csv(plate)
        made_up = table.assign(**{table.columns[-1]: np.linspace(10, 90, len(table))})
        write_table(filled(table) if "reward" in table else made_up, plate)
    assert main(words[1:]) == 0, line


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in SERVED and "```" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # as in an interactive Python
    text, names = page.read_text("utf-8"), {}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run_command(line)
        elif language not in SHOWN:  # a file, named in the sentence before it
            Path(re.findall(rf"`(\S+\.{language})`", text[: block.start()])[-1]).write_text(code)


def test_the_windows_commands_are_the_posix_ones():
    blocks = BLOCK.findall(PAGES[0].read_text("utf-8"))
    posix = [step for _, code in blocks if code.startswith("python3 -m venv") for step in code.strip().split(" && ")]
    translated = [step.replace("python3", "py").replace(".venv/bin/", ".venv\\Scripts\\") for step in posix]
    assert dict(blocks)["powershell"].splitlines() == list(dict.fromkeys(translated))


@pytest.mark.parametrize("path", WITH_DOCTESTS, ids=lambda path: path.name)
def test_the_docstrings_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_the_demo_leaves_a_table_and_a_plot(tmp_path):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    regrets = pd.read_csv(tmp_path / "summary.csv", index_col="policy")["mean"]
    assert set(regrets.nsmallest(2).index) == {"low-rank-ts", "low-rank-ucb"}
    assert (tmp_path / "regret.png").exists()


def test_the_example_policy_runs_in_its_spec_and_keeps_the_contract(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    assert main(["simulate", "compare.toml", "--out", "results"]) == 0
    pb.testing.check_policy(lambda seed: importlib.import_module("epsilon_greedy").EpsilonGreedy(seed=seed))


def test_the_contributors_policy_is_one_file_and_its_listing_and_keeps_the_contract(tmp_path, monkeypatch):
    text = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    (line,) = re.findall(r"^    (from pairbandit\.policies\.kernel_greedy .*\n)", text, re.MULTILINE)
    policies = shutil.copytree(PACKAGE, tmp_path / "pairbandit") / "policies"
    (policies / "kernel_greedy.py").write_text(BLOCK.findall(text)[0][1])
    registry = policies / "registry.py"
    registry.write_text(registry.read_text("utf-8").replace("\nfrom ", f"\n{line}from ", 1), "utf-8")
    with (policies.parent / "__init__.pyi").open("a") as names:
        names.write(line.replace("from pairbandit.", "from ."))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert python(NEW_RULE, cwd=tmp_path) == "['kernel-greedy:epsilon=0.2'] 0\n"


def test_the_contributors_declared_fields_are_saved_as_it_says():
    names = {}
    for _, code in BLOCK.findall((ROOT / "CONTRIBUTING.md").read_text("utf-8")):
        exec(code, names)
    used, loaded = names["Tally"](2), names["Tally"](2)
    used.rewards, used.turn = np.arange(3.0), 3
    evidence, resume = trees_of(used)
    fill(loaded, evidence, None)
    assert (loaded.rewards.tolist(), loaded.turn, resume) == ([0, 1, 2], 0, {"turn": 3})


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/code-map.md"])
def test_the_files_that_contributors_are_pointed_to_exist(page):
    paths = re.findall(r"`(\w+/[\w/]*(?:\.pyi?)?)`", (ROOT / page).read_text("utf-8"))
    assert len(paths) > 5
    found = [path for path in paths if (ROOT / path).exists() or list(PACKAGE.glob(f"**/{path}"))]
    assert set(paths) - set(found) <= {"policies/kernel_greedy.py"}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), anchor


def test_the_python_reference_lists_every_name():
    listed = re.findall(r"^::: pairbandit\.(\w+)$", (ROOT / "docs" / "api.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(pb.__all__)


def test_the_commands_that_cannot_run_here_are_real():
    """They need root, a container engine or a browser. Their options are checked, at least."""
    commands = typer.main.get_command(app).commands
    lines = [code for page in PAGES for kind, code in BLOCK.findall(page.read_text("utf-8")) if kind == "console"]
    calls = re.findall(r"^(?:\S*/)?pairbandit (\S+)(.*)", "".join(lines).replace("\\\n", ""), re.MULTILINE)
    assert len(calls) > 4
    for name, rest in calls:
        flags = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert set(re.findall(r"(?<= )--?[a-z-]+", rest)) <= flags, name
