import openpyxl
import pandas as pd
import pytest
from support import EXAMPLE, filled, screen

import pairbandit as pb


def rows(*entries):
    return pd.DataFrame(entries, columns=["left", "right", "reward"])


def pairs(table):
    return set(zip(table["left"], table["right"]))


@pytest.mark.parametrize("goal", ["maximise", "minimise"])
@pytest.mark.parametrize("policy", ["kernel-ucb", "low-rank-ts", "ro-ucb"])
def test_later_plates_move_towards_the_goal(tmp_path, goal, policy):
    with pb.Campaign.create(
        tmp_path / "c.db", *EXAMPLE[:2], goal=goal, policy=policy, repeats=False, seed=0
    ) as campaign:
        for _ in range(4):
            campaign.record(plate := filled(campaign.suggest(12)))
        sign, results = 1 if goal == "maximise" else -1, campaign.results()
        assert sign * (plate["reward"].mean() - pd.read_csv(EXAMPLE[2], index_col=0).to_numpy().mean()) > 8
        # The bilinear policies overshoot on this example, which is not bilinear.
        assert abs(plate["predicted"].mean() - plate["reward"].mean()) < (15 if policy == "kernel-ucb" else 40)
        assert campaign.best()["measured"]["reward"][0] == sign * (sign * results["reward"]).max()
        assert len(pairs(results)) == 48 and not pairs(campaign.best()["untried"]) & pairs(results)


def test_pending_pairs_wait_until_they_are_cancelled(campaign):
    first, second = campaign.suggest(12, left="S01"), campaign.suggest(20)
    assert not pairs(first) & pairs(second)
    pd.testing.assert_frame_equal(campaign.pending(1), first)
    with pytest.raises(pb.InvalidInputError, match="only 0 pairs"):
        campaign.suggest(1, left="S01")
    campaign.cancel(first["trial"][:2])
    assert pairs(campaign.suggest(2, left="s01")) == pairs(first[:2])


def test_a_plate_counts_once_however_often_it_is_recorded(campaign):
    plate = filled(campaign.suggest(6))
    part = campaign.record(plate.assign(reward=[*plate["reward"][:3], None, None, "failed"])[::-1])
    assert (part.added, part.failed, part.empty, len(campaign.pending())) == (3, 1, 2, 2)
    rest = campaign.record(plate[:5])
    assert (rest.added, rest.skipped) == (2, 3)
    assert campaign.record(campaign.results()).number is None
    assert campaign.results()["status"].value_counts().to_dict() == {"measured": 5, "failed": 1}


def test_a_changed_value_needs_a_flag_and_undo_brings_the_old_one_back(campaign):
    plate = campaign.suggest(1).assign(reward=10)
    campaign.record(plate)
    with pytest.raises(pb.InvalidInputError, match="was 10, now 11.*correct="):
        campaign.record(plate.assign(reward=11))
    campaign.record(plate.assign(reward=11), correct=True)
    assert campaign.results()["reward"].tolist() == [11]
    campaign.undo()
    assert campaign.results()["reward"].tolist() == [10]
    campaign.undo()
    assert (len(campaign.results()), len(campaign.pending())) == (0, 1)


def test_rows_without_a_trial_are_repeats_unless_they_are_replicates(campaign):
    old = rows(("S01", "Pd-25C", 5), (" s02", "PD-25C", "85%"))
    assert campaign.record(old).added == 2 and campaign.record(old).skipped == 2
    with pytest.warns(pb.PairBanditWarning, match="recording 2 they count twice"):
        assert campaign.record(old, replicates=True).added == 2
    assert campaign.results()["reward"].tolist() == [5, 85, 5, 85]


def test_a_matrix_is_read_either_way_round(campaign):
    assert campaign.record(EXAMPLE[2]).added == 240
    assert campaign.record(pd.read_csv(EXAMPLE[2], index_col=0).T).skipped == 240


@pytest.mark.parametrize(
    ("bad", "message"),
    [(("S01", "Pd25C", 1), "row 2.*'Pd25C'.*'Pd-25C'"), (("S02", "Pd-25C", "about 5"), "'about 5' in row 2")],
)
def test_one_bad_row_keeps_the_whole_table_out(campaign, bad, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        campaign.record(rows(("S01", "Pd-25C", 5), bad))
    assert campaign.status()["results"] == 0


def test_a_plate_whose_columns_were_sorted_apart_is_refused(campaign):
    plate = filled(campaign.suggest(4))
    with pytest.raises(pb.InvalidInputError, match="another pair"):
        campaign.record(plate.assign(trial=plate["trial"].to_numpy()[::-1]))


def test_caps_forbidden_pairs_and_retired_and_added_items_shape_a_plate(campaign):
    campaign.record(filled(campaign.suggest(8, left="S01")))
    campaign.add(right=pd.DataFrame({"id": ["new"], "catalyst": "Ir", "temperature": 40}))
    campaign.retire(left=[f"S{number:02}" for number in range(4, 21)])
    campaign.forbid(rows(("S02", "new", None)))
    assert pairs(campaign.suggest(2, right="new")) == {("S01", "new"), ("S03", "new")}
    plate = campaign.suggest(6, max_per_left=2, max_per_right=1)
    assert sorted(plate["left"]) == sorted(["S01", "S02", "S03"] * 2) and plate["right"].is_unique
    with pytest.raises(pb.InvalidInputError, match="already has 'S01'"):
        campaign.add(left=EXAMPLE[0])


def test_with_repeats_a_measured_pair_can_come_again(tmp_path):
    one = pd.DataFrame({"id": ["a"]})
    with pb.Campaign.create(tmp_path / "c.db", one, one, repeats=True) as campaign:
        for _ in range(3):
            campaign.record(campaign.suggest(1).assign(reward=1))
        assert len(campaign.results()) == 3


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_awkward_ids_stay_text_and_match_when_the_plate_comes_back(tmp_path, suffix):
    ids, path = ["=SUM(A1)", "-OMe", "<b>x</b>", "007", "NA", "1E5", "é"], tmp_path / f"plate{suffix}"
    with pb.Campaign.create(tmp_path / "c.db", pd.DataFrame({"id": ids}), pd.DataFrame({"id": ["@a"]})) as campaign:
        campaign.suggest(7, out=path)
        if suffix == ".xlsx":
            book = openpyxl.load_workbook(path)
            for row in book.active.iter_rows(min_row=2):
                assert row[1].data_type == "s"
                row[5].value = 1
            book.save(path)
        elif suffix == ".parquet":
            pd.read_parquet(path).assign(reward=1).to_parquet(path)
        else:
            assert "'=SUM(A1)" in path.read_text()
            path.write_text(path.read_text().replace("\n", "1\n").replace("reward1", "reward"))
        campaign.record(path)
        assert sorted(campaign.results()["left"]) == sorted(ids)


def test_results_that_would_use_too_many_items_of_both_lists_are_refused(tmp_path):
    many = pd.DataFrame({"id": [f"item {number}" for number in range(10_001)]})
    with pb.Campaign.create(tmp_path / "c.db", many, many) as campaign:
        with pytest.raises(pb.TooLargeError, match="limit of 100,000,000"):
            campaign.record(pd.DataFrame({"left": many["id"], "right": many["id"], "reward": 1.0}))
        assert campaign.status()["results"] == 0


def test_pkis2_runs_from_its_files_as_they_are(tmp_path):
    left, right, outcomes = screen("pkis2")
    with pb.Campaign.create(tmp_path / "c.db", left, right, seed=0) as campaign:
        assert len(pairs(campaign.suggest(8))) == 8
        assert campaign.record(outcomes).added > 240_000
        assert [campaign.status()[f"{side}_items"] for side in ("left", "right")] == [645, 385]


def test_a_matrix_may_have_notes_and_its_ids_last_but_no_unknown_item(campaign):
    matrix = pd.DataFrame({"Pd-25C": [1, 2], "Remarks": ["cloudy", ""], "Ni-25C": [3, 4], "id": ["S01", "S02"]})
    with pytest.raises(pb.InvalidInputError, match="'Pd-26C'"):
        campaign.record(matrix.assign(**{"Pd-26C": 5})[["id", "Pd-25C", "Ni-25C", "Pd-26C"]])
    assert campaign.record(matrix).added == 4
    assert campaign.results().set_index(["left", "right"])["reward"]["S02", "Ni-25C"] == 4
