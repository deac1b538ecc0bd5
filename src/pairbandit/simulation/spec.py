"""Reading a simulation's spec, expanding its grids, and checking it before anything runs."""

import hashlib
import itertools
import json
import math
import os
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pairbandit import _checks, problems
from pairbandit._files import explained
from pairbandit._naming import imported, keywords_for
from pairbandit.errors import InvalidInputError, PairBanditError, TooLargeError
from pairbandit.policies.names import NamedPolicy
from pairbandit.simulation.metrics import check_metrics

if TYPE_CHECKING:
    from pairbandit.simulation.spec_form import Entry, Grid

#: The phases of a sweep: the runs that are reported, and the held-out runs that choose the best point of a grid.
REPORT, TUNE = "report", "tune"
PROBLEMS = {
    "finite": "Finite", "fresh-arms": "FreshArms", "fixed": "Fixed", "from-file": "FromFile", "sphere": "Sphere",
    "ball": "Ball", "circle": "Circle", "matrices": "Matrices", "symmetric-pca": "SymmetricPCA",
    "hypercube": "Hypercube", "clicks": "Clicks", "measured": "Measured", "discs": "Discs", "logistic": "Logistic",
    "bernoulli-rank-one": "BernoulliRankOne",
}  # fmt: skip
#: Each problem's arguments that may name files. Paths are relative to the spec, and files are compared by content.
_FILES = {"from-file": ("path",), "measured": ("table", "outcomes", "left", "right")}
MAX_SETTINGS, MAX_RUNS, MAX_HORIZON, MAX_CHECKPOINTS = 10_000, 10_000_000, 100_000_000, 10_000


@dataclass(frozen=True)
class Setting:
    """A problem or a policy at one point of its grid. `varied` is the part of `arguments` from the grid."""

    label: str
    name: str
    arguments: dict[str, Any]
    varied: dict[str, Any]

    @property
    def point(self) -> str:
        """The grid's values as text, such as "noise=0.1, rank=2"."""
        shown = {key: f"{value:.4g}" if isinstance(value, float) else value for key, value in self.varied.items()}
        return ", ".join(f"{key}={value}" for key, value in shown.items())

    @property
    def full_label(self) -> str:
        return f"{self.label} ({self.point})" if self.varied else self.label

    def label_without(self, key: str) -> str:
        return replace(self, varied={name: value for name, value in self.varied.items() if name != key}).full_label

    def file_arguments(self) -> list[str]:
        """Return the names of the arguments that are paths. With a `table`, `left` and `right` name columns instead."""
        keys = ("table",) if "table" in self.arguments else _FILES.get(self.name, ())
        is_path = [isinstance(self.arguments.get(key), str | os.PathLike) for key in keys]
        return list(itertools.compress(keys, is_path)) if self.name in _FILES else []


@dataclass(frozen=True)
class Spec:
    """A checked spec, with a `Setting` for each point of each problem's and each policy's grid."""

    title: str
    repeats: int
    seed: int
    checkpoints: int
    tuning: str
    tuning_repeats: int
    problems: list[Setting]
    policies: list[Setting]
    metrics: list[str]

    def instances(self, phase: str) -> range:
        """Return the numbers of a phase's problem instances. Held-out tuning takes those after the reported ones."""
        return range(self.repeats) if phase == REPORT else range(self.repeats, self.repeats + self.tuning_repeats)

    def contests(self) -> dict[str, list[int]]:
        """Map each reported policy's label to the positions in `policies` among which its best setting is chosen."""
        found: dict[str, list[int]] = {}
        for index, policy in enumerate(self.policies):
            found.setdefault(policy.full_label if self.tuning == "none" else policy.label, []).append(index)
        return found

    def resolved(self) -> dict[str, Any]:
        """Return everything that the results depend on, as plain values. A file's path is replaced by its SHA-256."""
        content = asdict(self)
        for problem, setting in zip(content["problems"], self.problems):
            for key in setting.file_arguments():
                digest = hashlib.sha256(Path(setting.arguments[key]).read_bytes()).hexdigest()
                problem["arguments"][key] = f"sha256:{digest}"
        try:
            return json.loads(json.dumps(content, default=lambda value: value.tolist()))
        except AttributeError as error:
            raise InvalidInputError(f"a spec holds only numbers, text and lists, not {error.obj!r}") from None


def build_problem(setting: Setting, seed: int, index: int) -> Any:
    if ":" not in setting.name:
        _checks.one_of("a problem's name, if not module:Class,", setting.name, PROBLEMS)
    factory = imported(setting.name) if ":" in setting.name else getattr(problems, PROBLEMS[setting.name])
    given = {key: value for key, value in setting.arguments.items() if key != "horizon"}
    offered = {"seed": seed, "index": index, "horizon": setting.arguments["horizon"]}
    return factory(**keywords_for(setting.name, factory, given, offered))


def build_policy(setting: Setting, problem: Any, horizon: int, seed: int) -> Any:
    if isinstance(problem, problems.Measured):
        return NamedPolicy(setting.name, setting.arguments).build_for_measurements(horizon, seed)
    offered = {**getattr(problem, "known", {}), "horizon": horizon, "seed": seed}
    if getattr(problem, "binary", False):
        offered["reward"] = "binary"
    return NamedPolicy(setting.name, setting.arguments).build(**offered)


def load_table(path: str | os.PathLike[str]) -> dict[str, Any]:
    with explained("read", path):
        content = Path(path).read_bytes()
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise InvalidInputError(f"{path} is not valid TOML in UTF-8: {error}") from None


def read_spec(source: Any) -> Spec:
    """Read and check a spec, from the path of a TOML file or from a mapping of the same form."""
    from pairbandit.simulation.spec_form import checked_form

    if not isinstance(source, Mapping | str | os.PathLike):
        raise InvalidInputError(f"a spec is the path of a TOML file or a mapping, not {type(source).__name__}")
    table, folder = (source, Path()) if isinstance(source, Mapping) else (load_table(source), Path(source).parent)
    form = checked_form(table)
    spec = Spec(
        form.title,
        form.repeats,
        form.seed,
        min(form.checkpoints, MAX_CHECKPOINTS),
        form.tuning,
        form.tuning_repeats or form.repeats,
        _settings(form.problems, "problems"),
        _settings(form.policies, "policies"),
        form.metrics,
    )
    runs = len(spec.problems) * len(spec.policies) * max(spec.repeats, spec.tuning_repeats)
    if runs > MAX_RUNS:
        raise TooLargeError(f"the spec asks for {runs:,} runs, past the limit of {MAX_RUNS:,}")
    for problem in spec.problems:
        horizon = problem.arguments.get("horizon", form.horizon)
        if horizon is None:
            raise InvalidInputError("the spec needs the key 'horizon'")
        problem.arguments["horizon"] = _checks.whole_number("horizon", horizon)
        if horizon > MAX_HORIZON:
            raise TooLargeError(f"a horizon of {horizon:,} is past the limit of {MAX_HORIZON:,}")
        for key in problem.file_arguments():
            problem.arguments[key] = str((folder / problem.arguments[key]).resolve())
    check_metrics(spec.metrics)
    _try_out(spec)
    return spec


def _settings(entries: "list[Entry]", kind: str) -> list[Setting]:
    """Expand the spec's problems or policies into a setting for each point of their grids."""
    settings, labels = [], Counter[str]()
    for entry in entries:
        named, arguments = NamedPolicy.parse(entry.name), entry.model_extra or {}
        label = entry.name if entry.label is None else entry.label
        labels[label] += 1
        if labels[label] > 1:
            raise InvalidInputError(f"two {kind} are called {label!r}; give each its own label")
        for point in _points(label, entry.grid):
            settings.append(Setting(label, named.name, {**named.arguments, **arguments, **point}, point))
            if "seed" in settings[-1].arguments:
                raise InvalidInputError(f"{label} cannot have its own 'seed': every run's comes from the spec's")
    if len({setting.full_label for setting in settings}) < len(settings):
        raise InvalidInputError(f"a grid of the {kind} repeats a value, to four significant digits")
    return settings


def _points(label: str, grid: "Grid") -> list[dict[str, Any]]:
    if isinstance(grid, list):
        return grid
    if math.prod(map(len, grid.values())) > MAX_SETTINGS:
        raise TooLargeError(f"the grid of {label} has more than the limit of {MAX_SETTINGS:,} points")
    return [dict(zip(grid, values)) for values in itertools.product(*grid.values())]


def _try_out(spec: Spec) -> None:
    """Build each problem, and each policy for it, so that a mistake in the spec is reported before any run starts."""
    held_out = spec.tuning == "held-out" and len(spec.contests()) < len(spec.policies)
    last_instance = spec.repeats + held_out * spec.tuning_repeats - 1  # a file of instances must reach this far
    for setting in spec.problems:
        culprit = setting
        try:
            problem = build_problem(setting, 0, last_instance)
            missing = [name for name in ("noise", "arms", "mean_reward", "best_reward") if not hasattr(problem, name)]
            if missing:
                raise InvalidInputError(f"a problem needs {', '.join(missing)}")
            for culprit in spec.policies:
                build_policy(culprit, problem, setting.arguments["horizon"], 0)
        except Exception as error:  # a user's class may fail in any way
            cause = str(error) if isinstance(error, PairBanditError) else repr(error)
            hint = "; put values to try under 'grid'" if "must be a" in cause and "[" in cause else ""
            raise InvalidInputError(f"in the spec, {culprit.full_label}: {cause}{hint}") from None
