"""Converts a saved document from format 1 (each object's raw attributes) to format 2 (arguments and evidence).

This file speaks only of those two formats, never of today's classes, so it does not change when they do.
"""

from typing import Any

import numpy as np

from pairbandit._types import Array
from pairbandit.saving.fields import Tree

_SUBSPACE = "rank noise horizon delta exploration norm_bound"
#: For each policy, the arguments that were kept under their own names, and the evidence that it may have beside
#: the dimensions and the clock. Attributes lose their leading underscore.
_POLICIES = {
    "Uniform": ("", ""),
    "OFUL": ("noise norm_bound delta exploration maximiser", "ridge"),
    "RankOracleUCB": (f"{_SUBSPACE} maximiser", "ridge oracle"),
    "LowOFUL": (f"{_SUBSPACE} tail_bound", "ridge tail_term"),
    "ISSE": (_SUBSPACE, "ridge tail_term fit refits"),
    "LowESTR": (f"{_SUBSPACE} explore_rounds", "ridge tail_term"),
    "ESTR": (
        f"{_SUBSPACE} explore_rounds completion",
        "ridge tail_term items exploring grid sums counts rounds cycle proposed",
    ),
    "EpsilonFALB": ("noise horizon epsilon delta exploration", "stamp base"),
    "BanditPCA": ("noise horizon learning_rate delta", "symmetric stamp inverse_values vectors"),
    "KernelUCB": ("exploration", ""),
    "LowRankThompson": ("reward", ""),
    "Rescaled": ("dimension", "policy"),
}
#: For each class that is not a policy, the attributes that become its evidence.
_PARTS = {
    "Clock": "now timed",
    "Ridge": "penalty moments response energy count",
    "LowRankFit": "right theta loss",
    "FeatureSample": "vectors",
    "Moments": "gram response",
    "Frame": "centre scale sample fitted_to settled",
    "ResultLog": "sides places rewards",
    "ItemLog": "features identities reference",
    "SupLinUCB": "items levels",
    "PhaseElimination": "items active phase ridge",
    "GOptimalElimination": "items active phase support wanted counts sums",
}
_BASE_NAMES = {"SupLinUCB": "suplinucb", "PhaseElimination": "spectral", "GOptimalElimination": "g-optimal"}
_SAMPLE_CAPACITY = 512


class _Object(Tree):
    """An object's attributes. `kind` is its class's name."""

    kind: str


def converted(document: Tree) -> Tree:
    content = _decoded(document["content"])
    if content.kind == "Encoding":
        arguments = {"id_column": content["id_column"], "rules": content["rules"]}
        return {"class": "Encoding", "arguments": arguments, "evidence": {}}
    return _recipe(content) | {"evidence": _evidence(content)}


def _decoded(value: Any) -> Any:
    """Undo format 1's tagging of tuples, sets, dictionaries and objects."""
    match value:
        case list():
            return [_decoded(entry) for entry in value]
        case {"tuple": entries} | {"frozenset": entries}:
            return _decoded(entries)
        case {"dict": entries}:
            return dict(_decoded(entries))
        case {"class": kind, "state": state}:
            decoded = _Object({name.lstrip("_"): _decoded(entry) for name, entry in state.items()})
            decoded.kind = kind
            return decoded
    return value


def _recipe(policy: _Object) -> Tree:
    """Return format 2's class name and constructor arguments for a format 1 policy."""
    arguments = {name: policy[name] for name in _POLICIES[policy.kind][0].split()}
    half_life = policy["clock"] and policy["clock"]["half_life"]
    match policy.kind:
        case "OFUL":
            arguments |= {"ridge": policy["penalty"], "half_life": half_life}
        case "LowRankThompson":
            arguments["half_life"] = half_life
        case "RankOracleUCB":
            arguments["radius"] = policy["radius_rule"]
        case "LowOFUL":
            arguments["left"], arguments["right"] = policy["bases"]
        case "EpsilonFALB":
            arguments["base"] = _BASE_NAMES.get(policy["base"].kind) or _recipe(policy["base"])
        case "Rescaled":
            arguments["policy"] = _recipe(policy["untrained"])
    return {"class": policy.kind, "arguments": arguments}


def _evidence(old: Any) -> Any:
    """Return format 2's evidence for a format 1 value, with neutral values for the fields that format 1 lacked."""
    if isinstance(old, list):
        return [_evidence(entry) for entry in old]
    if not isinstance(old, _Object):
        return old
    names = _PARTS[old.kind] if old.kind in _PARTS else f"clock {_POLICIES[old.kind][1]}"
    evidence = {name: _evidence(old[name]) for name in names.split() if name in old}
    if old.kind in _POLICIES:
        evidence["dimensions"] = old["shape"]
    match old.kind:
        case "ItemLog":
            evidence["fingerprints"] = np.array(list(old["rows"]), np.int64)
            evidence["factor_widths"] = []
        case "ResultLog":
            evidence["censoring"] = np.zeros(len(old["rewards"]), np.int8)
        case "SupLinUCB" | "PhaseElimination" | "GOptimalElimination":
            evidence.setdefault("items", None)
        case "ESTR" if old["items"] is None:
            empty = np.empty((0, 0))
            evidence |= {"grid": [empty, empty], "sums": empty, "counts": empty}
            evidence |= {"rounds": 0, "cycle": np.arange(0), "proposed": 0}
        case "KernelUCB" if old["shape"] is not None:
            evidence["model"] = {"log": _evidence(old["log"]), "detects_yes_no": False}
        case "LowRankThompson" if old["shape"] is not None:
            evidence["model"] = _low_rank_model(old["posterior"])
        case "Rescaled" if old["shape"] is not None:
            evidence["scales"] = _scales(old)
    return evidence


def _low_rank_model(old: _Object) -> Tree:
    """Return the evidence of `LowRankThompson`'s model, from its format 1 posterior."""
    frames, table = old["frames"], old["table"]
    keys = np.zeros(len(table["sums"]), np.int64)
    keys[list(table["slots"].values())] = list(table["slots"])
    posterior = {
        "frames": _evidence(frames),
        "moments": _evidence(old["moments"]),
        "table": {"size": len(table["slots"]), "keys": keys} | {key: table[key] for key in ("left", "right", "sums")},
        "results": old["results"],
        "faded_results": old["count"],
        "lowest": old.get("lowest", 0.0),
        "highest": old.get("highest", 1.0),
    }
    if old.kind == "RealPosterior":
        repeats = round(table["sums"][:, 0].sum()) - len(table["slots"])
        posterior |= {"departure": old["departure"], "first_results": old["results"] - repeats}
        posterior |= {"energy": old["energy"], "energy_of_means": old["between"]}
        posterior |= {"energy_of_weighted_means": old["kept"]}
    left, right = (np.empty((0, frame["features"])) for frame in frames)
    # The raw results were not kept, so the scales of a policy that has any stay as they are.
    opening = {"is_open": old["results"] == 0, "size": 0, "fingerprints": np.empty((0, 2), np.int64)}
    opening |= {"left": left, "right": right, "rewards": np.empty(0), "weights": np.empty(0)}
    reductions = [_reduction(frame, nothing) for frame, nothing in zip(frames, (left, right))]
    return {"reductions": reductions, "opening": opening, "origin": 0.0, "doubts": {"held": []}, "posterior": posterior}


def _reduction(frame: _Object, no_vectors: Array) -> Tree:
    """Return the evidence of one side's projection to fewer dimensions, which format 1 kept in that side's frame."""
    projection, fitted_to = frame["projection"], _SAMPLE_CAPACITY
    if projection is None and frame["features"] > frame["dimension"]:
        projection, fitted_to = np.eye(frame["features"], frame["dimension"]), 0
    return {"projection": projection, "fitted_to": fitted_to, "sample": {"vectors": no_vectors}}


def _scales(old: _Object) -> Tree:
    """Return the evidence of `Rescaled`'s scales, which format 1 kept in the policy itself."""
    widths = [sample["vectors"].shape[1] for sample in old["samples"]]
    unfitted = [
        {"fitted_on": 0, "centre": np.zeros(width), "matrix": np.zeros((width, min(old["dimension"] - 1, width)))}
        for width in widths
    ]
    left, right, results = old["history"] or [np.empty((0, width)) for width in (*widths, 2)]
    return {
        "sides": [
            {"sample": _evidence(sample), **projection}
            for sample, projection in zip(old["samples"], old["projections"] or unfitted)
        ],
        "reward": {"centre": old["centre"], "unit": old["unit"], "fitted_on": old["scaled_at"]},
        "fixed": old["history"] is None,
        "left": left,
        "right": right,
        "rewards": results[:, 0].copy(),
        "times": results[~np.isnan(results[:, 1]), 1],
    }
