"""Saved policies are checked on load, and need nothing but their evidence."""

import io
import json
import zipfile
from functools import cache, reduce
from operator import getitem

import numpy as np
import pytest
from support import POLICIES

import pairbandit as pb
from pairbandit.testing.world import arms_for, play

EVERY_POLICY = pytest.mark.parametrize("name", POLICIES)
STARTED_OR_NOT = pytest.mark.parametrize("rounds", [0, 45], ids=["new", "started"])
#: A new object has no arrays in these to compare with, so only their owner can check their shapes.
SHAPED_BY_THEIR_OWNER = {"items", "grid", "penalty"}


class Saved:
    """A saved policy, opened for tampering."""

    def __init__(self, policy, folder):
        self.path = folder / "policy.zip"
        pb.save(policy, self.path)
        with zipfile.ZipFile(self.path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.document = json.loads(self.members.pop("state.json"))

    def fields(self, keys=("evidence",)):
        """The path and the value of everything in the evidence, at any depth."""
        node = reduce(getitem, keys, self.document)
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*keys, key), node[key]
            if isinstance(node[key], dict | list) and not is_array(node[key]):
                yield from self.fields((*keys, key))

    def array(self, reference):
        return np.load(io.BytesIO(self.members[f"{reference['array']}.npy"]))

    def load_with(self, keys, value):
        """With another value at this path; `...` removes it."""
        document, members = json.loads(json.dumps(self.document)), dict(self.members)
        parent = reduce(getitem, keys[:-1], document)
        if isinstance(value, np.ndarray):
            np.save(content := io.BytesIO(), value)
            members["other.npy"], value = content.getvalue(), {"array": "other"}
        parent[keys[-1]] = value
        if value is ...:
            del parent[keys[-1]]
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, content in (members | {"state.json": json.dumps(document)}).items():
                archive.writestr(name, content)
        return pb.load(self.path)

    def unnamed(self, changes):
        """The changes that are not refused with their field's name."""
        missed = []
        for keys, value in changes:
            field = ".".join(map(str, keys)).rstrip(".0123456789")
            try:
                self.load_with(keys, value)
            except pb.FileFormatError as refusal:
                if field in str(refusal):
                    continue
            missed.append((field, getattr(value, "shape", value)))
        return missed

    def misshapen_arrays(self, by_owner):
        for keys, value in self.fields():
            if is_array(value) and bool(SHAPED_BY_THEIR_OWNER & set(keys)) == by_owner:
                array = self.array(value)
                yield keys, array[..., None]
                if array.ndim > 1:
                    yield keys, np.zeros((*array.shape[:-1], array.shape[-1] + 1), array.dtype)
                if not by_owner:
                    yield from ((keys, np.zeros(array.shape, np.float16)), (keys, None))


def is_array(value):
    return isinstance(value, dict) and "array" in value


@cache
def played(name, rounds):
    policy = POLICIES[name](0)
    play(policy, arms_for(policy), rounds)
    return policy


@EVERY_POLICY
@STARTED_OR_NOT
def test_a_missing_field_is_refused_by_name(name, rounds, tmp_path):
    saved = Saved(played(name, rounds), tmp_path)
    changes = [(keys, ...) for keys, _ in saved.fields() if isinstance(keys[-1], str)]
    assert len(changes) >= 2 and saved.unnamed(changes) == []


@EVERY_POLICY
@STARTED_OR_NOT
def test_a_field_of_another_type_or_shape_is_refused_by_name(name, rounds, tmp_path):
    saved = Saved(played(name, rounds), tmp_path)
    texts = [(keys, "text") for keys, _ in saved.fields()]
    parts = [(keys, None) for keys, value in saved.fields() if isinstance(value, dict) and not is_array(value)]
    assert saved.unnamed([*texts, *parts, *saved.misshapen_arrays(by_owner=False)]) == []


@pytest.mark.parametrize("name", ["estr-os", "e-falb-spectral", "e-falb-g-optimal", "isse", "low-estr"])
def test_an_array_that_a_new_policy_lacks_is_refused_by_name_if_misshapen(name, tmp_path):
    saved = Saved(played(name, 45), tmp_path)
    changes = list(saved.misshapen_arrays(by_owner=True))
    assert changes and saved.unnamed(changes) == []


def test_arrays_that_grow_together_must_be_equally_long(tmp_path):
    saved = Saved(played("low-rank-ts", 45), tmp_path)
    assert saved.unnamed([(("evidence", "model", "posterior", "table", "sums"), np.zeros((3, 4)))]) == []


def test_a_count_of_more_rows_than_there_are_is_refused(tmp_path):
    saved = Saved(played("low-rank-ts", 45), tmp_path)
    assert saved.unnamed([(("evidence", "model", "posterior", "table", "size"), 9999)]) == []
    assert saved.unnamed([(("evidence", "model", "opening", "size"), size) for size in (-1, 9999)]) == []


@pytest.mark.parametrize("name", ["oful", "estr-os", "low-rank-ts", "kernel-ucb"])
def test_evidence_that_holds_nan_is_refused_by_name(name, tmp_path):
    saved, changes = Saved(played(name, 45), tmp_path), []
    for keys, value in saved.fields():
        if isinstance(value, float):
            changes.append((keys, np.nan))
        elif is_array(value) and (array := saved.array(value)).dtype == float and array.size:
            array.flat[-1] = np.nan
            changes.append((keys, array))
    assert changes and saved.unnamed(changes) == []


def test_a_policy_that_a_later_release_added_is_not_called_damaged(tmp_path):
    with pytest.raises(pb.FileFormatError, match="holds a Novel, .* upgrade"):
        Saved(played("uniform", 0), tmp_path).load_with(("class",), "Novel")


def test_an_unknown_field_is_refused_by_name(tmp_path):
    assert Saved(played("oful", 45), tmp_path).unnamed([(("evidence", "ridge", "extra"), 1)]) == []


@EVERY_POLICY
@STARTED_OR_NOT
@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (("resume", "release"), "0.0.1"),
        (("resume",), ...),
        (("resume", "state", "randomness"), ...),
        (("resume", "state", "randomness"), {"generator": {"bit_generator": "Philox"}}),
    ],
    ids=["another release", "no resume state", "part of it", "unreadable"],
)
def test_the_evidence_alone_gives_the_same_predictions_and_plays_on(name, rounds, keys, value, tmp_path):
    policy = played(name, rounds)
    loaded, arms = Saved(policy, tmp_path).load_with(keys, value), arms_for(policy)
    assert repr(loaded) == repr(policy)
    if "predict" in policy.capabilities:
        guess, expected = loaded.predict(arms), policy.predict(arms)
        np.testing.assert_allclose([guess.mean, guess.sd], [expected.mean, expected.sd], rtol=1e-6, atol=1e-8)
    assert len(play(loaded, arms, 20, start=rounds)) == 20


def test_a_far_reward_that_awaits_its_repeat_is_part_of_the_evidence(tmp_path):
    policy = pb.LowRankThompson(seed=0)
    arms = arms_for(policy)
    play(policy, arms, 45)
    policy.update(arms.pair(2, 3), 1e6)
    loaded = Saved(policy, tmp_path).load_with(("resume",), ...)
    assert loaded.select(arms) == arms.pair(2, 3)
