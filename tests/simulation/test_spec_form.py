import numpy as np
import pytest
from support import python

import pairbandit as pb
from pairbandit.simulation.spec import read_spec

SPEC = {"horizon": 10, "problems": ["finite"], "policies": ["uniform"]}


def with_grid(grid):
    return {"policies": ["uniform", {"name": "oful", "label": "mine", "grid": grid}]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"horizon": None}, "the spec needs the key 'horizon'"),
        ({"horizon": 2.5}, "horizon must be a whole number, not 2.5"),
        ({"horizon": float("inf")}, "horizon must be a whole number, not inf"),
        ({"horizon": 0}, "horizon must be at least 1, not 0"),
        ({"repeats": True}, "repeats must be a whole number, not True"),
        ({"repeats": "5"}, "repeats must be a whole number, not '5'"),
        ({"seed": -1}, "seed must be at least 0, not -1"),
        ({"tuning_repeats": 0}, "tuning_repeats must be at least 1, not 0"),
        ({"tuning": "heldout"}, "tuning must be one of .*, not 'heldout'.*'held-out'"),
        ({3: 4}, "a spec has no key 3"),
        ({"problems": []}, r"at least one \[\[problems\]\] table"),
        ({"policies": {"name": "oful"}}, r"at least one \[\[policies\]\] table"),
        ({"policies": [{"nam": "oful"}]}, r"needs the key 'name', but one has only \['nam'\]"),
        ({"policies": [7]}, "needs text as its 'name', not 7"),
        ({"policies": [{"name": "oful", 1: 2}]}, "policies.0.1: keys should be strings"),
        *[(with_grid(grid), "the grid of mine needs a list") for grid in ({"ridge": 1}, {"ridge": []}, [], [1], "a")],
    ],
)
def test_a_mistake_in_the_form_is_named_in_one_line(change, message):
    with pytest.raises(pb.InvalidInputError, match=message) as refusal:
        read_spec(SPEC | change)
    assert "\n" not in str(refusal.value)


def test_a_misspelt_key_is_named_rather_than_the_one_that_it_leaves_missing():
    with pytest.raises(pb.InvalidInputError, match="no key 'polices'.*'policies'"):
        read_spec({"horizon": 10, "problems": ["finite"], "polices": ["uniform"]})


def test_whole_numbers_and_labels_may_be_of_any_type():
    spec = read_spec(SPEC | {"horizon": 1e3, "seed": np.int64(2**62 + 1), "policies": [{"name": "oful", "label": 7}]})
    assert repr((spec.problems[0].arguments, spec.seed)) == repr(({"horizon": 1000}, 2**62 + 1))
    assert spec.policies[0].label == "7"


@pytest.mark.parametrize("grid", [{"ridge": [1, 2.0]}, [{"ridge": 1}, {"ridge": 2.0}]])
def test_a_grid_keeps_its_values_as_they_were_given(grid):
    assert [repr(policy.varied["ridge"]) for policy in read_spec(SPEC | with_grid(grid)).policies[1:]] == ["1", "2.0"]


def test_pydantic_is_not_loaded_until_a_spec_is_read():
    assert python("import sys, pairbandit.simulation.spec; print('pydantic' in sys.modules)") == "False\n"
