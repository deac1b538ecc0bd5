"""Campaigns without sides, with ranges and mixtures, kept to a table, on pairs from one list, and on long lists."""

import warnings
from contextlib import ExitStack
from itertools import combinations, count, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import shared_data

import pairbandit as pb

pytestmark = pytest.mark.filterwarnings("error::pairbandit.PairBanditWarning")
SETTINGS = {
    "ligand": ["XPhos", "SPhos", "dppf"],
    "temperature": pb.Range(60, 120, step=5),
    "loading": pb.Range(0.1, 10, scale="log"),
    "solvent": pb.Mixture(["water", "thf", "toluene"], bounds={"water": (0.1, 0.5)}),
}
LIMIT = "temperature + 4 * loading <= 125"


def yields(plate):
    height = plate["ligand"].map({"XPhos": 60, "SPhos": 95, "dppf": 30}).astype(float)
    misses = ((plate["temperature"] - 95) / 30) ** 2 + (np.log10(plate["loading"] / 3) / 1.2) ** 2
    return height * np.exp(-misses - (plate["thf"] - 0.6) ** 2)


def run(campaign, measure, plates, size=8, name="yield", **request):
    done = []
    for _ in range(plates):
        done.append(campaign.suggest(size, **request))
        done[-1][name] = measure(done[-1])
        campaign.record(done[-1])
    return pd.concat(done)


@pytest.fixture
def new(tmp_path):
    numbers = count()
    with ExitStack() as campaigns:

        def created(*sides, readouts="yield", **options):
            path = tmp_path / f"s{next(numbers)}.db"
            return campaigns.enter_context(pb.Campaign.create(path, *sides, readouts=readouts, seed=0, **options))

        yield created


def test_settings_are_searched_within_their_ranges_and_constraints(new, tmp_path):
    campaign = new(factors=SETTINGS, constraints=[LIMIT], readouts="yield:bounds=0..100")
    trials = run(campaign, yields, 6)
    assert list(trials)[:7] == ["trial", "ligand", "temperature", "loading", "water", "thf", "toluene"]
    assert (trials["temperature"] + 4 * trials["loading"] <= 125).all() and (trials["temperature"] % 5 == 0).all()
    assert np.allclose(trials[["water", "thf", "toluene"]].sum(axis=1), 1) and trials["water"].between(0.1, 0.5).all()
    assert all(len(str(value)) <= 4 for value in trials[["loading", "water", "thf"]].to_numpy().flat)
    answer = campaign.answer()
    assert yields(answer[:1]).item() > 90 and "left" not in answer
    assert answer.attrs["summary"].startswith("Use ligand SPhos, temperature ")
    assert list(campaign.best()) == ["measured", "untried", "effects"]
    effects = campaign.best()["effects"].query("factor == 'ligand'")
    assert effects["level"].tolist() == ["SPhos", "XPhos", "dppf"]
    campaign.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert (
        "The response along each range" in page and page.count('aria-label="loading"') == 1 and "The map of" not in page
    )
    with pb.Campaign.open(tmp_path / "s0.db") as again:
        assert again.status()["constraints"] == ["water + thf + toluene = 1", LIMIT]
        assert again.answer().equals(answer)


def test_a_first_plate_covers_levels_and_ranges(new):
    plate = new(factors={"ligand": list("abcd"), "x": pb.Range(0, 1), "y": pb.Range(1, 1000, scale="log")}).suggest(8)
    assert plate["ligand"].value_counts().tolist() == [2] * 4
    assert np.histogram(plate["x"], 4, (0, 1))[0].tolist() == [2] * 4
    assert np.histogram(np.log10(plate["y"]), 4, (0, 3))[0].tolist() == [2] * 4


@pytest.mark.parametrize("plates_before", [0, 2])
def test_what_is_asked_of_a_plate_holds_in_a_search(new, plates_before):
    campaign = new(factors=SETTINGS, constraints=LIMIT)
    if plates_before:
        run(campaign, yields, plates_before)
    campaign.retire(where={"loading": "0.1..0.5"})
    campaign.forbid(where={"ligand": "dppf", "temperature": "60..100"})
    plate = campaign.suggest(wells=24, same=["temperature", "water"], where={"thf": "0.2..0.7"}, max_per={"ligand": 12})
    assert plate["temperature"].nunique() == plate["water"].nunique() == 1 and len(plate) == 24
    assert plate["thf"].between(0.2, 0.7).all() and plate["ligand"].value_counts().max() <= 12
    assert plate["loading"].min() > 0.5 and plate.query("ligand == 'dppf' and temperature <= 100").empty
    assert not plate[list(plate)[2:8]].duplicated().any()


def test_several_readouts_limits_and_known_costs(new):
    ligands = pd.DataFrame({"ligand": ["XPhos", "SPhos", "dppf"], "cost": [2, 9, 1]})
    readouts = ["yield", "impurity:goal=minimise,at_most=4", "cost:goal=minimise"]
    campaign = new(factors=SETTINGS | {"ligand": ligands}, readouts=readouts)
    for _ in range(5):
        plate = campaign.suggest(10)
        campaign.record(plate.assign(**{"yield": yields(plate), "impurity": (plate["temperature"] - 58) / 6}))
    answer = campaign.answer()
    assert answer.attrs["trade_off"] and set(answer["ligand"]) == {"XPhos", "SPhos", "dppf"}
    assert answer["temperature"].max() <= 80
    campaign.set_readout("impurity:at_most=-50")
    assert campaign.answer().attrs["verdict"] == "none_qualifies"


@pytest.mark.parametrize("aim", ["pairs", "each", "general"])
def test_ranges_on_the_right_side(new, aim, tmp_path):
    best = {"cold": 70, "mild": 80, "hot": 105}
    campaign = new({"substrate": list(best)}, {"t": pb.Range(60, 120), "x": pb.Range(0, 1)}, aim=aim)

    def measure(plate):
        return 100 - ((plate["t"] - plate["substrate"].map(best).astype(float)) / 5) ** 2 - 40 * (plate["x"] - 0.3) ** 2

    run(campaign, measure, 5, 12)
    answer = campaign.answer()
    if aim == "general":
        assert abs(answer["t"].iloc[0] - 85) < 7
    else:
        assert measure(answer[: 3 if aim == "each" else 1]).min() > 96
    campaign.report(tmp_path / "report.html")
    assert "left_partners" in campaign.best()


def test_plates_turn_away_from_a_stretch_of_a_range_that_keeps_failing(new):
    campaign = new(factors={"t": pb.Range(0, 100), "x": pb.Range(0, 1), "z": pb.Range(0, 1)})
    trials = run(
        campaign, lambda plate: (plate["t"] + plate["x"]).astype(object).where(plate["t"] < 75, "failed"), 5, 12
    )
    assert (trials["t"][-24:] >= 75).sum() <= 6 and 60 < campaign.answer()["t"].iloc[0] < 75


def test_a_search_with_nothing_left_says_so(new, tmp_path):
    campaign = new(factors=SETTINGS, constraints="temperature >= 100")
    run(campaign, yields, 1)
    campaign.retire(where={"temperature": "100..120"})
    with pytest.raises(pb.InvalidInputError, match="only 0 settings are left"):
        campaign.suggest(4)
    campaign.report(tmp_path / "report.html")


@pytest.mark.parametrize("policy", ["uniform", "low-rank-ts"])
def test_other_policies_keep_to_a_searched_space(new, policy):
    trials = run(new(factors=SETTINGS, constraints=LIMIT, policy=policy), yields, 2)
    assert (trials["temperature"] + 4 * trials["loading"] <= 125).all() and len(trials) == 16


def test_an_own_surrogate_and_a_related_screen_guide_a_search(new):
    ensemble = pytest.importorskip("sklearn.ensemble")

    class Forest:
        def fit(self, data):
            trees = ensemble.RandomForestRegressor(20, random_state=0).fit(data.features, data.values).estimators_
            return SimpleNamespace(draws=lambda features: [tree.predict(features) for tree in trees])

    trials = run(new(factors=SETTINGS, surrogate=Forest()), yields, 3, 16)
    assert trials["yield"][-16:].mean() > 1.5 * trials["yield"][:16].mean()
    informed = new(factors=SETTINGS, related=trials[[*list(trials)[1:7], "yield"]])
    assert yields(informed.suggest(8)).mean() > 1.5 * trials["yield"][:16].mean()


def test_a_constraint_across_the_sides(new):
    plate = new(
        {"dose": [1, 5, 9]}, {"hours": pb.Range(0, 10), "x": pb.Range(0, 1)}, constraints="dose + hours <= 10"
    ).suggest(48)
    assert (plate["dose"] + plate["hours"]).max() <= 10 and plate["dose"].nunique() == 3


@pytest.mark.parametrize("temperature", [[60, 80, 100], pb.Range(60, 100, step=20), pb.Range(60, 100)])
@pytest.mark.parametrize(
    "columns",
    [["trial", "temperature"], ["trial", "ligand", "temperature"], ["ligand", "temperature"], ["well", "temperature"]],
)
def test_a_result_at_another_amount_is_stored_as_run_and_settles_its_trial(new, temperature, columns):
    campaign = new(factors={"ligand": list("abcdef"), "temperature": temperature}, readouts=["yield", "purity"])
    planned = campaign.suggest(4, wells=24)
    ran = planned.assign(**{"temperature": planned["temperature"] + 1.25, "yield": [10.0, 20, 30, 40]})
    with pytest.warns(pb.PairBanditWarning) as said:
        assert campaign.record(ran[[*columns, "yield"]]).added == 4
    assert "4 amounts other than planned" in str(said[0].message) and campaign.pending().empty
    assert campaign.record(ran[[*columns, "yield"]]).skipped == 4
    assert campaign.record(planned.assign(**{"yield": ran["yield"]})[["ligand", "temperature", "yield"]]).skipped == 4
    with pytest.raises(pb.InvalidInputError, match="is stored as run at"):
        campaign.record(planned.assign(**{"yield": ran["yield"]}), correct=True)
    with pytest.warns(pb.PairBanditWarning, match="is stored as run at"):
        campaign.record(planned.assign(purity=[1.0, 2, 3, 4]))
    results = campaign.results()
    assert results["temperature"].tolist() == campaign.plate(1)["temperature"].tolist() == ran["temperature"].tolist()
    assert results["trial"].tolist() == planned["trial"].tolist() and results["purity"].tolist() == [1, 2, 3, 4]
    later = campaign.suggest(12)["temperature"]
    assert later.between(60, 100).all() and (later * 100 % 10).round(6).isin([0, 10]).all()
    with pytest.raises(pb.InvalidInputError, match="is stored as run at"):
        campaign.record(ran.assign(temperature=ran["temperature"] + 1))
    campaign.undo(), campaign.undo()
    assert campaign.pending(1)["temperature"].tolist() == planned["temperature"].tolist()


def test_another_level_in_a_trial_is_still_refused_and_a_far_run_settles_nothing(new):
    campaign = new({"substrate": ["s", "t"]}, {"temperature": [60, 80, 100]})
    plate = campaign.suggest(1, where={"substrate": "s", "temperature": 60}).assign(**{"yield": 5.0})
    with pytest.raises(pb.InvalidInputError, match="another pair"):
        campaign.record(plate.assign(substrate="t"))
    with pytest.warns(pb.PairBanditWarning, match="temperature 95 in row 1"):
        campaign.record(pd.DataFrame({"substrate": ["s"], "temperature": [95], "yield": [50]}))
    assert len(campaign.pending()) == 1 and campaign.status()["right_items"] == 3
    assert campaign.add(right={"temperature": [95]}) == 1 and campaign.status()["right_items"] == 4
    assert campaign.suggest(1, where={"temperature": 95, "substrate": "t"})["temperature"].tolist() == [95]


def test_amounts_are_read_with_their_units_and_decimal_commas(new, tmp_path):
    campaign = new(factors={"Time (h)": pb.Range(1, 24, step=1), "base": ["a", "b"]})
    (tmp_path / "runs.csv").write_text("Time (h);base;yield\n2,5 h;a;10\n90 min;b;20\n3 h;a;30\n")
    with warnings.catch_warnings(action="ignore"):
        campaign.record(tmp_path / "runs.csv")
    assert campaign.results()["Time (h)"].tolist() == [2.5, 1.5, 3]


@pytest.mark.parametrize("step", [10, None])
def test_a_rule_on_a_stretch_holds_for_amounts_that_are_added_later(new, step):
    campaign = new(factors={"ligand": ["a", "b", "c"], "t": pb.Range(60, 120, step=step)})
    campaign.forbid(where={"ligand": "b", "t": "100..140"})
    campaign.retire(where={"t": pb.Range(50, 70)})
    campaign.remove("a", factor="ligand")
    campaign.add(factors={"t": "45..150:step=5"})
    assert campaign.status()["forbidden_levels"] == [{"ligand": "b", "t": "100..140"}, {"t": "50..70"}]
    plate = campaign.suggest(25)
    assert not plate["t"].between(50, 70).any() and not plate.query("ligand == 'b'")["t"].between(100, 140).any()
    campaign.retire(where={"t": "50..70"}, restore=True)
    assert campaign.suggest(1, where={"t": 55})["t"].item() == 55


def test_a_mixture_that_does_not_sum_is_named_and_its_name_holds_all_its_parts(new):
    campaign = new(factors={"solvent": pb.Mixture(["water", "thf", "dmf"]), "ligand": list("abcd")})
    rows = pd.DataFrame({"ligand": ["a", "b"], "water": [0.5, 0.9], "thf": [0.5, 0.9], "dmf": 0, "yield": [5, 95]})
    for call in (campaign.record, campaign.predict):
        with pytest.warns(pb.PairBanditWarning, match=r"row 2 breaks water \+ thf \+ dmf = 1"):
            call(rows)
    assert len(campaign.suggest(3, same="solvent")[["water", "thf", "dmf"]].drop_duplicates()) == 1


def test_predict_refuses_descriptors_that_could_be_anothers(new):
    campaign = new(pd.DataFrame({"id": list("abcde"), "size": range(5)}), symmetric=True)
    run(campaign, lambda plate: np.arange(8.0), 1)
    for rows, cause in (
        ([("f", "typo", 7)], "each needs its own column"),
        ([("f", "a", 7), ("f", "b", 8)], "another size"),
        ([("a", "a", 0)], "with itself"),
        ([("a", "b", 7)], "the campaign has 'a' with the size '0', and not '7'"),
    ):
        with pytest.raises(pb.InvalidInputError, match=cause):
            campaign.predict(pd.DataFrame(rows, columns=["left", "right", "size"]))


def test_a_range_can_be_widened_and_renamed(new):
    campaign = new(factors={"t": pb.Range(60, 80, step=10), "x": pb.Range(0, 1)}, constraints="t + 10 * x <= 200")
    assert campaign.add(factors={"t": "60..100"}) == 2
    campaign.rename("t", "heat")
    assert set(campaign.suggest(20)["heat"]) == {60, 70, 80, 90, 100}
    assert campaign.status()["constraints"] == ["heat + 10 * x <= 200"]
    with pytest.raises(pb.InvalidInputError, match="is a range"):
        campaign.remove(60, factor="heat")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"factors": {"a": [1, 2]}, "left": {"b": [1, 2]}}, "either factors"),
        ({"factors": {"a": [1, 2]}, "aim": "each"}, "needs a left side"),
        ({"factors": {"a": [1, 2]}, "only_seen": True}, "give that table"),
        ({"factors": {"a": [1, 2]}, "constraints": "a >= 3"}, "satisfies 'a >= 3'"),
        ({"factors": {"a": [1, 2], "m": pb.Mixture(["a", "b"])}}, "named twice"),
        ({"left": {"a": pb.Range(0, 1)}, "right": {"b": [1, 2]}}, "right side"),
        ({"left": {"a": [1, 2]}, "right": {"b": [1, 2]}, "symmetric": True}, "no right"),
        ({"left": {"a": ["x"]}, "symmetric": True}, "at least two items"),
    ],
)
def test_a_bad_space_makes_nothing(tmp_path, arguments, cause):
    with pytest.raises(pb.InvalidInputError, match=cause):
        pb.Campaign.create(tmp_path / "s.db", **arguments)
    assert not list(tmp_path.iterdir())


def couplings():
    """Each halide goes with its own partner, and every such pair with every ligand."""
    rows = product([("ArCl", "ArB(OH)2"), ("ArBr", "ArBpin"), ("ArB", "ArI")], "abcd", (60, 80))
    return pd.DataFrame(
        [(*pair, ligand, t, 1.0 * n) for n, (pair, ligand, t) in enumerate(rows)],
        columns=["first", "second", "ligand", "t", "yield"],
    )


def test_only_seen_keeps_to_a_tables_rows_or_to_each_sides_combinations(new):
    table, names = couplings(), ["first", "second", "ligand", "t"]
    crossed = new(["first", "second"], ["ligand", "t"], table=table, levels_only=True)
    assert list(map(str, crossed.gaps)) == ["the table has only 3 of the 9 combinations of first and second"]
    sided = new(["first", "second"], ["ligand", "t"], table=table[:-2], only_seen=True, repeats=False)
    assert (
        not sided.gaps and sorted(sided.suggest(2)[names].to_numpy().tolist()) == table[-2:][names].to_numpy().tolist()
    )
    pool = new(factors=names, table=table[::2], only_seen=True, levels_only=True, constraints="t <= 70")
    assert len(pool.suggest(12).merge(table[::2], on=names)) == 12 == pool.status()["right_items"]
    with pytest.raises(pb.InvalidInputError, match="only 0 settings are left"):
        pool.suggest(1)
    more = pd.DataFrame([["ArCl", "ArI", "e", 60]], columns=names)
    assert pool.add(factors=more) == 1 and pool.suggest(1)[names].to_numpy().tolist() == more.to_numpy().tolist()


def test_a_tables_columns_can_be_ranges_and_a_mixture(new):
    table = pd.DataFrame({"t": [61.5, 80, 99], "a": [0.2, 0.5, 1], "b": [0.8, 0.5, 0], "yield": [1.0, 5, 3]})
    factors = {"t": pb.Range(60, 100, step=10), "blend": pb.Mixture(["a", "b"])}
    campaign = new(factors=factors, table=table)
    assert campaign.results()["t"].tolist() == [61.5, 80, 99]
    plate = campaign.suggest(8)
    assert (plate["t"] % 10 == 0).all() and np.allclose(plate["a"] + plate["b"], 1)
    kept = new(factors=factors, table=table, only_seen=True, levels_only=True)
    assert sorted(kept.suggest(3)["t"]) == [61.5, 80, 99]


DRUGS = {f"d{n}": strength for n, strength in enumerate(np.random.default_rng(0).normal(size=14))}


def synergy(plate):
    return plate["left"].map(DRUGS).astype(float) + plate["right"].map(DRUGS).astype(float)


def test_pairs_from_one_list_have_no_order(new, tmp_path):
    campaign = new(pd.DataFrame({"id": list(DRUGS)}), symmetric=True, repeats=False)
    first = campaign.suggest(7, max_per_left=1)
    assert sorted([*first["left"], *first["right"]]) == sorted(DRUGS)
    turned = first.assign(**{"yield": synergy(first)}).rename(columns={"left": "drug_b", "right": "drug_a"})
    assert campaign.record(turned[["drug_a", "drug_b", "yield"]]).added == 7 and campaign.pending().empty
    run(campaign, synergy, 3)
    answer = campaign.answer()
    assert {*answer.iloc[0][["left", "right"]]} == set(sorted(DRUGS, key=DRUGS.get)[-2:])
    assert len({frozenset(pair) for pair in answer[["left", "right"]].to_numpy()}) == len(answer)
    there = pd.DataFrame(combinations(DRUGS, 2), columns=["left", "right"])
    back = there.rename(columns={"left": "right", "right": "left"})
    assert np.allclose(campaign.predict(there)[["predicted", "low"]], campaign.predict(back)[["predicted", "low"]])
    campaign.report(tmp_path / "report.html")
    campaign.set_aim("each")
    each = campaign.answer()
    assert len(each) == 14 and (each["left"] != each["right"]).all()
    campaign.suggest(91 - 31)
    pairs = pd.concat([campaign.results(), campaign.pending()])[["left", "right"]].to_numpy()
    assert {frozenset(pair) for pair in pairs} == {frozenset(pair) for pair in combinations(DRUGS, 2)}


def test_what_is_learned_of_an_item_counts_in_either_place(new):
    campaign = new({"drug": list("abcdefghi")}, symmetric=True)
    # The strong item, e, is only ever the later one of a pair.
    rows = [
        (a, b, 10.0 * (b == "e") + 0.1 * n % 1) for n, (a, b) in enumerate(combinations("abcdefghi", 2)) if a != "e"
    ]
    campaign.record(pd.DataFrame(rows, columns=["left", "right", "yield"]))
    assert campaign.predict(pd.DataFrame({"left": ["e"], "right": ["h"]}))["predicted"].item() > 7


def test_changes_to_one_list_hold_in_both_places(new):
    campaign = new({"drug": list("abcd")}, symmetric=True)
    assert campaign.add(left={"left": ["e", "f"]}) == 2 and campaign.retire(right="a") == 1
    campaign.remove("b", factor="left")
    campaign.rename("c", "z", factor="right")
    assert campaign.forbid(pd.DataFrame({"left": ["f"], "right": ["e"]})) == 1
    assert all("z" in pair for pair in campaign.suggest(3, left="z")[["left", "right"]].to_numpy())
    assert {"".join(sorted(pair)) for pair in campaign.suggest(2)[["left", "right"]].to_numpy()} == {"de", "df"}
    matrix = pd.DataFrame([[9.0, 1, 2], [1, 9, 3], [2, 3, 9]], pd.Index(list("zde"), name="id"), list("zde"))
    with pytest.warns(pb.PairBanditWarning) as said:
        assert campaign.record(matrix).added == 3
    assert "3 results of an item with itself" in str(said[0].message)


def test_a_library_is_searched_and_never_laid_out(new, tmp_path):
    rng = np.random.default_rng(0)
    compounds = pd.DataFrame(rng.normal(size=(60_000, 3)).round(3), columns=list("xyz")).rename_axis("compound")
    compounds = compounds.rename(index="C{}".format).reset_index()
    conditions = {f"f{n}": list("abcdefgh") for n in range(8)}
    campaign, x = new(compounds, conditions), compounds.set_index("compound")["x"]

    def measure(plate):
        return x[plate["compound"]].to_numpy() + (plate["f0"] == "c") + 0.0

    trials = run(campaign, measure, 3, 24, max_per_left=1)
    assert campaign.status()["right_items"] == 8**8 and max(campaign.space().shape) <= 72
    assert trials["yield"][-24:].mean() > 2.5 and measure(campaign.answer()[:1]).item() > 3.5
    assert set(campaign.suggest(4, left=["C7", "C59999"])["compound"]) <= {"C7", "C59999"}
    campaign.report(tmp_path / "report.html")
    with pytest.raises(pb.InvalidInputError, match="too many to list"):
        campaign.set_aim("each")
    campaign.set_aim("general")
    assert len(campaign.suggest(8)) == 8 and "compound" not in campaign.answer()


def test_long_lists_can_be_paired_with_themselves_or_searched_for_selectivity(new):
    x = pd.Series(np.random.default_rng(0).normal(size=51_000).round(3), name="x").rename(index="C{}".format)
    items = x.rename_axis("id").reset_index()
    paired = run(
        new(items[:6000], symmetric=True), lambda own: x[own["left"]].to_numpy() + x[own["right"]].to_numpy(), 3, 16
    )
    assert paired["yield"][-16:].mean() > 3 and (paired["left"] != paired["right"]).all()
    campaign = new({"compound": items}, {"kinase": list("abc")}, aim="selective", target="b")
    run(campaign, lambda own: x[own["compound"]].to_numpy() * np.where(own["kinase"] == "b", 1, -0.5), 3, 24)
    assert x[campaign.answer()["compound"].iloc[0]] > 2


def described_screen(new, is_telling):
    rng = np.random.default_rng(1)
    items = pd.DataFrame({"substrate": [f"s{n}" for n in range(24)], "size": rng.normal(size=24).round(3)})
    effects = items["size"] * 20 if is_telling else pd.Series(rng.normal(size=24) * 20)
    rows = [
        (name, base, effects[n] + 10 * k + rng.normal())
        for n, name in enumerate(items["substrate"])
        for k, base in enumerate("abcd")
    ]
    table = pd.DataFrame(rows, columns=["substrate", "base", "yield"])
    campaign = new(items[:18], {"base": list("abcd")})
    campaign.record(table[:72])
    return campaign, items[18:], table[72:]


def test_new_items_are_predicted_from_their_descriptors(new):
    campaign, unseen, truth = described_screen(new, is_telling=True)
    before = campaign.revision()
    predicted = campaign.predict(unseen)
    assert predicted[["substrate", "base"]].to_numpy().tolist() == truth[["substrate", "base"]].to_numpy().tolist()
    assert np.corrcoef(predicted["predicted"], truth["yield"])[0, 1] > 0.9
    (check,) = predicted.attrs["left_out"]
    assert check["is_better"] and check["levels"] == 18 and check["error"] < check["baseline"] / 2
    assert np.allclose(campaign.predict(unseen[:1])["predicted"], predicted["predicted"][:4])
    assert campaign.revision() == before
    with pytest.raises(pb.InvalidInputError, match="add the column 'size'"):
        campaign.predict(unseen[["substrate"]])
    with pytest.raises(pb.InvalidInputError, match="no descriptors"):
        campaign.predict(unseen.assign(base="e"))


def test_it_says_when_new_items_are_predicted_no_better_than_by_the_conditions(new):
    campaign, unseen, truth = described_screen(new, is_telling=False)
    with pytest.warns(pb.PairBanditWarning, match="no better than the conditions' means"):
        predicted = campaign.predict(unseen)
    assert (
        np.mean((predicted["low"] <= truth["yield"].to_numpy()) & (truth["yield"].to_numpy() <= predicted["high"]))
        > 0.7
    )


def test_any_amount_and_a_new_smiles_can_be_predicted(new):
    pytest.importorskip("rdkit")
    campaign = new(
        factors={
            "amine": pd.DataFrame({"smiles": ["C" * n + "N" for n in range(1, 9)]}),
            "t": pb.Range(60, 120, step=20),
        }
    )
    run(campaign, lambda plate: plate["amine"].str.len() + plate["t"] / 10, 2, 12)
    with warnings.catch_warnings(action="ignore"):
        predicted = campaign.predict(pd.DataFrame({"amine": ["CCCN", "CCCN", "CCCCCCCCCN"], "t": [70, 110, 70]}))
    assert np.allclose(predicted["predicted"][:2], [11, 15], atol=1) and predicted["predicted"][2] > 12


def test_backtests_of_every_kind_of_space():
    grid = pd.DataFrame(product("abc", range(60, 125, 5), (1, 2, 4, 8)), columns=["ligand", "t", "loading"])
    grid["yield"] = grid["t"] + grid["loading"] + 20.0 * (grid["ligand"] == "b")
    result = pb.backtest(
        table=grid, factors=["ligand", {"t": pb.Range(60, 100)}, "loading"], constraints="t + 4 * loading <= 120",
        readouts="yield", budget=20, batch=5, runs=2,
    )  # fmt: skip
    assert result.known_pairs == len(grid.query("t <= 100 and t + 4 * loading <= 120"))
    assert result.rewards["kernel-ucb"].max(axis=1).tolist() == [124, 124]
    pairs = pd.DataFrame(combinations(DRUGS, 2), columns=["right", "left"]).assign(reward=synergy)
    for given in (
        {"left": pd.DataFrame({"id": list(DRUGS)}), "outcomes": pairs},
        {"left": "left", "right": "right", "table": pairs, "readouts": "reward"},
    ):
        result = pb.backtest(**given, symmetric=True, budget=32, batch=8, runs=2)
        assert result.known_pairs == 91 and result.hits("kernel-ucb").sum() > result.hits("uniform").sum()


def test_a_published_pool_is_searched_better_than_at_random():
    table = pd.read_csv(shared_data("pools/crossed_barrel.csv"))
    result = pb.backtest(table=table, factors=list(table)[:-1], readouts="toughness", budget=40, batch=5, runs=4)
    assert result.hits("kernel-ucb").sum() > 2 * result.hits("uniform").sum()
