"""Ranges, mixtures and constraints: their values, their text, and that no draw breaks one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairbandit as pb
from pairbandit.ingest.crossed import Options, crossed_space
from pairbandit.searchspace.ranges import amounts_in
from pairbandit.searchspace.sampling import Sampler


def space_of(factors, *constraints):
    return crossed_space(None, factors, [pb.Readout("y")], True, Options(constraints=constraints))


def drawn(space, count=300):
    sampler = Sampler(space, 1, [np.flatnonzero(own.offered) for own in space.factors], np.random.default_rng(0))
    levels = sampler.random(count)
    levels = np.vstack([levels, sampler.moved(levels, 0.3), sampler.moved(levels, 0.02)])
    return np.column_stack([own.amounts[rows] for own, rows in zip(space.factors, levels.T)])


def test_steps_are_exact_and_stop_within_the_range():
    assert pb.Range(0.1, 0.45, step=0.1).values() == [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize(
    "amounts", [pb.Range(60, 120), pb.Range(0.1, 10, scale="log"), pb.Range(-1, 1), pb.Range(1e-9, 1e-3, scale="log")]
)
def test_a_range_without_a_step_has_many_short_values(amounts):
    values = amounts.values()
    assert 100 <= len(values) <= 1100 and (values[0], values[-1]) == (amounts.low, amounts.high)
    assert all(float(f"{value:.4g}") == value for value in values)


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_a_very_fine_step_is_thinned(scale):
    values = np.array(pb.Range(1, 1e9, step=1, scale=scale).values())
    assert len(values) <= 5001 and (values == values.round()).all() and values[-1] == 1e9


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("60..120", pb.Range(60, 120)),
        (" -20 .. 0 : Step=5", pb.Range(-20, 0, step=5)),
        ("0,5..2,5:step=0,5", pb.Range(0.5, 2.5, step=0.5)),
        ("0.1..10:scale=log", pb.Range(0.1, 10, scale="log")),
        ("1..10:log,step=1", pb.Range(1, 10, step=1, scale="log")),
        ("water+thf+toluene", pb.Mixture(["water", "thf", "toluene"])),
        ("a+b:total=100,step=5,a=10..50", pb.Mixture(["a", "b"], 100, step=5, bounds={"a": (10, 50)})),
        *((levels, None) for levels in ("Pd,Ni", "Na+,K+", "Pd+L1,Pd+L2", "a+b;c", "(+)-menthol", "1e+5", "1.5,2.5")),
    ],
)
def test_text(text, meant):
    assert amounts_in(text) == meant


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pb.Range(5, 5), "is empty"),
        (lambda: pb.Range(120, 60), "is empty"),
        (lambda: pb.Range(0, 10, scale="log"), "above zero"),
        (lambda: pb.Range(-1, 10, scale="log"), "above zero"),
        (lambda: pb.Range(0, np.inf), "finite"),
        (lambda: pb.Range(0, 1, step=2), "larger than the range"),
        (lambda: amounts_in("60..hot"), "two bare numbers"),
        (lambda: amounts_in("60..120:stride=5"), "not 'stride'"),
        (lambda: pb.Mixture(["a"]), "at least two parts"),
        (lambda: pb.Mixture(["a", "A"]), "twice"),
        (lambda: pb.Mixture({"a": (0.6, 1), "b": (0.6, 1)}), "at least 1.2"),
        (lambda: pb.Mixture({"a": (0, 0.3), "b": (0, 0.3)}), "at most 0.6"),
        (lambda: pb.Mixture(["a", "b"], step=0.3), "steps of 0.3"),
        (lambda: pb.Mixture(["water", "thf"], bounds={"watr": (0, 1)}), "did you mean 'water'"),
    ],
)
def test_bad_amounts(make, cause):
    with pytest.raises(pb.InvalidInputError, match=cause):
        make()


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Temp (°C) + 4 * loading <= 140", ["Temp (°C) + 4 * loading <= 140"]),
        ("temp + 4loading ≤ 140", ["Temp (°C) + 4 * loading <= 140"]),
        ("100 < temp - loading / 2 + 1", ["Temp (°C) - 0.5 * loading > 99"]),
        (
            "70 <= 2 * (temp - loading) <= 200",
            ["2 * Temp (°C) - 2 * loading >= 70", "2 * Temp (°C) - 2 * loading <= 200"],
        ),
        ("temp >= 10 * LOADING", ["Temp (°C) - 10 * loading >= 0"]),
    ],
)
def test_constraints_as_people_write_them(text, meant):
    space = space_of({"Temp (°C)": pb.Range(60, 120), "loading": [1, 2, 5]}, text)
    assert [own.text(space.factors) for own in space.constraints] == meant


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a * b <= 3", "not linear"),
        ("a ^ 2 <= 3", "not linear"),
        ("1 / a <= 3", "not linear"),
        ("log(a) <= 3", "not linear"),
        ("print(1) <= 3", "not linear"),
        ("a + b", "no inequality"),
        ("a + b == 1", "use a mixture"),
        ("a + c <= 1", "'c', which is no factor"),
        ("a + ligand <= 1", "not numbers"),
        ("a - a <= 1", "at least one factor"),
        ("(" * 400 + "a <= 1", "no inequality"),
    ],
)
def test_bad_constraints(text, cause):
    with pytest.raises(pb.InvalidInputError, match=cause) as error:
        space_of({"a": pb.Range(0, 1), "b": pb.Range(0, 1), "ligand": ["x", "y"]}, text)
    assert error.value.argument == "constraints"


def test_a_space_that_nothing_satisfies_names_only_the_constraints_that_clash():
    factors = {name: pb.Range(0, 1) for name in "abc"}
    with pytest.raises(pb.InvalidInputError, match=r"satisfies 'a \+ b >= 1.5' and 'a <= 0.4' at once$"):
        space_of(factors, "c <= 0.5", "a + b >= 1.5", "a <= 0.4")
    with pytest.raises(pb.InvalidInputError, match="satisfies"):
        space_of({"a": pb.Range(0, 10, step=5), "b": [1, 2]}, "1 <= a <= 4")
    with pytest.raises(pb.InvalidInputError, match="satisfies 'a < 0'"):
        space_of(factors, "a < 0")


@given(st.lists(st.integers(-3, 3), min_size=3, max_size=3).filter(any), st.integers(0, 60), st.integers(2, 6))
def test_no_draw_breaks_a_constraint_or_a_mixture(weights, room, parts):
    names = [f"p{n}" for n in range(parts)]
    factors = {
        "a": pb.Range(0, 10),
        "b": pb.Range(1, 100, scale="log"),
        "blend": pb.Mixture(names, bounds={"p0": (0.1, 0.6)}),
    }
    bound = float(np.dot(weights, [5, 10, 0.3])) + room / 10
    text = " + ".join(f"{weight} * {name}" for weight, name in zip(weights, ("a", "b", "p0")))
    amounts = drawn(space_of(factors, f"{text} <= {bound}"), 50)
    assert len(amounts) == 150 and (amounts[:, :3] @ weights <= bound + 1e-6).all()
    assert np.allclose(amounts[:, 2:].sum(axis=1), 1) and 0.1 <= amounts[:, 2].min() <= amounts[:, 2].max() <= 0.6


def test_draws_cover_a_mixture_and_a_thin_slice_evenly():
    shares = drawn(space_of({"blend": pb.Mixture(list("abcde"))}), 2000)[:2000]
    assert np.allclose(shares.mean(axis=0), 0.2, atol=0.02)
    assert np.allclose(shares.std(axis=0), np.random.default_rng(0).dirichlet([1] * 5, 9999).std(), atol=0.02)
    thin = drawn(space_of({name: pb.Range(0, 100) for name in "abc"}, "99.5 <= a + b <= 100"), 2000)[:2000]
    assert np.histogram(thin[:, 0], 4, (0, 100))[0].min() > 300


def test_a_log_range_is_drawn_evenly_in_its_logarithm():
    amounts = drawn(space_of({"dose": pb.Range(1, 1000, step=1, scale="log"), "b": pb.Range(0, 1)}), 3000)[:3000, 0]
    assert 20 < np.median(amounts) < 45
