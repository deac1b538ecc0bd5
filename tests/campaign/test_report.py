"""The report, as Chromium shows and prints it."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from browsing import MARKUP, TABLET, chromium, overflows, settle, watched_page
from lab_screen import TRUTH, measured, run

import pairbandit as pb

#: The labels that reach out of their cell, or that are too small to read.
CLIPPED = """labels => labels.filter(label => {
  const range = document.createRange();
  range.selectNodeContents(label);
  const text = range.getBoundingClientRect(), cell = label.getBoundingClientRect();
  const across = Math.max(cell.left - text.left, text.right - cell.right);
  const down = Math.max(cell.top - text.top, text.bottom - cell.bottom);
  return Math.max(across, down) > 2 || Math.min(text.width, text.height) < 5;
}).map(label => label.textContent)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def shown(browser, tmp_path):
    """Opens a campaign's report, which may ask for no other file."""
    path = tmp_path / "report.html"
    with watched_page(browser, path.as_uri()) as page:

        def opened(campaign):
            campaign.report(path)
            page.goto(path.as_uri())
            settle(page)
            return page

        yield opened


def words(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).split())


def sections(page):
    return page.locator("section").evaluate_all("sections => sections.map(section => section.id)")


def test_it_opens_with_the_answer_in_the_user_s_names_and_labels_144_conditions_in_full(shown, tmp_path):
    halides = {
        "1-bromo-4-methoxybenzene": "COc1ccc(Br)cc1",
        "3-bromo-5-(trifluoromethyl)pyridine": "FC(F)(F)c1cncc(Br)c1",
    }
    right = {
        "ligand": [f"L{n}" for n in range(12)],
        "base": ["K3PO4", "DBU", "KOtBu"],
        "temperature": [40, 60, 80, 100],
    }
    table = pd.DataFrame(product(halides, *right.values()), columns=["aryl halide", *right])
    table["yield"] = 40 * (table["ligand"] == "L7") + 20 * (table["base"] == "DBU") + table["temperature"] / 4
    left = {"aryl halide": pd.DataFrame({"aryl halide": list(halides), "SMILES": list(halides.values())})}
    with pb.Campaign.create(tmp_path / "s.db", left, right, readouts="yield:unit=%", aim="general", seed=0) as campaign:
        campaign.record(tried := table.sample(100, random_state=0))
        page, answer = shown(campaign), campaign.answer()
    assert page.title() == "s: Which ligand, base and temperature is best across every aryl halide?"
    assert sections(page) == ["answer", "effects", "map", "structures", "check", "drift", "progress", "design"]
    assert words(page, ".hero h2") == "Use ligand L7, base DBU and temperature 100"
    assert f"Predicted mean yield {answer['predicted'][0]:.1f}%" in words(page, ".hero")
    assert not {"left", "right", "reward"} & set(words(page, "main").lower().split())
    assert words(page, "#effects .card >> nth=0").startswith("ligand") and "L7" in words(page, "tr:has(.bar.good) th")

    assert page.locator(".map tbody").count() == 12 and page.locator(".map tbody tr").count() == 144
    assert words(page, ".map tbody tr >> nth=0").startswith("L7 DBU 40")
    assert all(name in words(page, ".map thead") for name in (*halides, "Measured", "Predicted", "Uncertainty"))
    measured = page.locator(".map tbody tr").evaluate_all(
        "rows => rows.flatMap(row => [...row.querySelectorAll('td:not(.gap)')].slice(0, 2).map(cell => cell.innerText))"
    )
    assert sorted(float(text) for text in measured if text) == sorted(tried["yield"])
    assert page.locator(".gallery img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [1, 1]
    assert "100 results were each predicted" in words(page, "#verdict") and page.locator("#check .point").count() == 200
    for media in ("screen", "print"):
        page.emulate_media(media=media)
        assert page.locator(".map th").evaluate_all(CLIPPED) == []
    assert page.locator(".map").bounding_box()["width"] <= page.locator("main").bounding_box()["width"] < 704
    page.emulate_media(media="screen")
    page.set_viewport_size(TABLET)
    assert not overflows(page)


def test_a_large_report_names_its_cells_and_keeps_ids_as_text(shown, tmp_path):
    rng = np.random.default_rng(0)
    left = pd.DataFrame({"id": [f"{number}<i>{MARKUP[-12:]}" for number in range(345)], "size": rng.random(345)})
    right = pd.DataFrame({"id": [f"</script>kinase {number}" for number in range(185)], "depth": rng.random(185)})
    i, j = rng.integers(345, size=100), rng.integers(185, size=100)
    results = {"left": left["id"].to_numpy()[i], "right": right["id"].to_numpy()[j]}
    with pb.Campaign.create(tmp_path / "c.db", left, right, seed=0) as campaign:
        campaign.record(pd.DataFrame(results).assign(reward=left["size"].to_numpy()[i] * right["depth"].to_numpy()[j]))
        best, page = campaign.best(1), shown(campaign)
    chart = page.locator("#map figure").first
    assert chart.locator(".ytick text").last.text_content() == best["left_overall"]["left"][0]
    assert chart.locator(".xtick text").first.text_content() == best["right_overall"]["right"][0]
    chart.locator(".nsewdrag").hover()
    (tip := chart.locator(".hovertext .nums .line")).first.wait_for()
    row, column, value = tip.all_text_contents()
    assert row in set(left["id"]) and column in set(right["id"]) and -0.2 < float(value.replace("\u2212", "-")) < 1
    page.get_by_role("radio", name="Measured").check()
    settle(page)
    assert not chart.is_visible() and page.locator("#map .scatter .point").count() == len(set(zip(i, j)))
    page.pdf()
    page.emulate_media(media="print")
    assert page.locator("#map figure.drawn:visible").count() == 3
    page.emulate_media(media="screen")
    assert "It predicts better" in words(page, "#verdict") and not overflows(page)


def test_a_trade_off_has_its_front_drawn(shown, start):
    campaign = start(["yield", "cost:goal=minimise"])
    run(campaign, 2, readouts=("yield", "cost"))
    page, answer = shown(campaign), campaign.answer()
    assert sections(page)[:5] == ["answer", "effects", "map", "map-1", "front"]
    assert f"between yield and cost leaves {len(answer)} choices" in words(page, ".hero h2")
    assert [trace.locator(".point").count() for trace in page.locator("#front .scatter").all()] == [22, len(answer)]
    assert words(page, "#effects h2") == "What changes yield What changes cost"


@pytest.mark.parametrize(
    ("options", "headline", "measure"),
    [
        ({"aim": "each"}, "listed for each substrate", "Predicted yield"),
        ({"aim": "general", "threshold": 60}, "Use ligand XPhos", "share of cases in which 60 is reached"),
        ({"aim": "selective", "target": "dppf | THF | 100"}, "Use substrate s4", "lead in yield"),
        ({"readouts": "cost:goal=minimise,scale=log,unit=EUR"}, "ligand PPh3", " EUR"),
        ({"readouts": ["yield:weight=1", "cost:goal=minimise,weight=20"]}, "ligand PPh3", "Predicted score"),
        ({"readouts": ["yield", "cost:goal=minimise,at_most=4"]}, "ligand PPh3", "Keeps the limits"),
        ({"policy": "low-rank-ts"}, "ligand XPhos", "Predicted yield"),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
@pytest.mark.filterwarnings("ignore::pairbandit.PairBanditWarning")
def test_each_kind_of_question_is_answered_in_its_own_terms(shown, start, options, headline, measure):
    campaign = start(**options)
    campaign.record(TRUTH)
    page = shown(campaign)
    assert headline in words(page, ".hero h2") and measure in words(page, "#answer")
    assert not {"nan", "inf", "none"} & set(words(page, "main").lower().split())


def test_a_report_without_an_answer_says_why_and_marks_what_is_pending_failed_or_retired(shown, campaign):
    plate = campaign.suggest(3, left="S01")
    campaign.record(plate[:1].assign(reward="failed"))
    campaign.retire(left="S02")
    page = shown(campaign)
    assert "only trial so far failed" in words(page, ".hero") and "Too early to tell" in words(page, "#verdict")
    assert [page.locator(f".map .{mark}").count() for mark in ("pending", "failed", "out")] == [2, 1, 12]
    campaign.record(plate[1:].assign(reward=[5, "<1"]))
    campaign.retire(left=[f"S{number:02}" for number in range(1, 21)])
    page = shown(campaign)
    assert "retired" in words(page, ".hero") and "<1" in words(page, ".map tbody")


def test_each_readout_s_plates_show_its_own_standards(shown, start):
    campaign = start(["yield", "cost:goal=minimise"])
    plate = measured(campaign.suggest(wells=24, controls="A1"), ("yield", "cost"))[["well", "yield", "cost"]]
    campaign.record(pd.concat([plate, pd.DataFrame({"well": ["A1"], "yield": [33], "cost": [7]})]))
    page = shown(campaign)
    titles = [page.locator(f"{section} td[title^='A1']").get_attribute("title") for section in ("#drift", "#drift-1")]
    assert [title.rpartition(" ")[2] for title in titles] == ["33", "7"]
