"""Results land where the page says, nothing typed is lost, and what was made can be mended; in a browser."""

import pandas as pd
import pytest
from bench_user import PAGES
from browsing import PHONE, overflows, settle
from lab_screen import FACTORS, TRUTH, measured, run
from support import shared_data

import pairbandit as pb

CLIPPED = """() => {
  const edge = document.querySelector("main").getBoundingClientRect().right + 1;
  const cells = [...document.querySelectorAll("td, th, .chart svg.main-svg")];
  return cells.filter(cell => cell.getBoundingClientRect().right > edge || cell.scrollWidth > cell.clientWidth + 2)
    .map(cell => cell.textContent);
}"""


def check_file(user, path):
    user.page.get_by_label("The instrument's export").set_input_files(path)
    user.press("Check the file")


def go_back(user):
    user.page.go_back()
    settle(user.page)


def test_a_plate_s_page_records_only_to_that_plate_and_a_rerun_is_kept_and_corrected(user, tmp_path):
    with user.create() as campaign:
        campaign.record(first := measured(campaign.suggest(wells=24)))
        measured(campaign.suggest(wells=24)).to_csv(other := tmp_path / "plate 2.csv", index=False)
    first[["well"]].assign(**{"yield": range(24)}).to_csv(export := tmp_path / "plate 1.csv", index=False)
    user.visit("/plates/1")
    user.press("Correct results", "link")
    check_file(user, other)
    assert "its trial is on plate 2, not on plate 1" in user.text(".error")
    check_file(user, export)
    assert (
        user.text("h1") == "Store these results on plate 1?"
        and "0 results will be added, and 24 replaced" in user.text()
    )
    user.press("Go back", "link")
    user.page.get_by_label("These are further runs").check()
    user.press("Check the file")
    assert "further runs of plate 1" in user.text("h1") and "24 results will be added, and none replaced" in user.text()
    user.press("Store the results")
    user.go("All results")
    user.page.get_by_label("yield, well A2, further run").fill("77")
    user.press("Check the corrections")
    user.press("Store and replace")
    with user.campaign() as campaign:
        assert campaign.results().query("well == 'A2'")["yield"].tolist() == [first["yield"][1], 77]
        assert campaign.status()["pending"] == 24


@pytest.mark.parametrize("readouts", [["yield"], ["yield", "purity"]])
def test_an_export_s_blocks_are_pictures_to_choose_from_and_the_choice_is_remembered(user, tmp_path, readouts):
    def export(shift):
        rows = [
            [f"{row}," + ",".join(str(shift + 30 * read + 6 * r + c) for c in range(6)) for r, row in enumerate("ABCD")]
            for read in (0, 1)
        ]
        lines = [line for title, own in zip(("450 nm", "600 nm"), rows) for line in (title, ",1,2,3,4,5,6", *own, "")]
        (path := tmp_path / f"export {shift}.csv").write_text("\n".join(lines))
        return path

    with user.create(readouts) as campaign:
        campaign.suggest(wells=24)
        user.visit("/record")
        check_file(user, export(0))
        assert user.page.locator(".block img").evaluate_all("all => all.map(one => one.naturalWidth)") == [6, 6]
        if len(readouts) == 1:
            user.press("600 nm")
        else:
            user.page.get_by_label("450 nm").select_option("purity")
            user.page.get_by_label("600 nm").select_option("yield")
            user.press("Read those blocks")
        assert "600 nm 24 wells, 30 to 53 as yield" in user.text(".blocks")
        user.press("Store the results")
        campaign.suggest(wells=24)
        user.go("Enter results")
        check_file(user, export(1))
        assert "what you chose for an earlier file" in user.text(".blocks") and "plate 2" in user.text("h1")
        user.press("Choose among its 2 blocks", "link")
        assert user.page.locator(".block").count() == 2
        assert campaign.results()["yield"].tolist() == list(range(30, 54))


def test_back_and_a_second_click_plan_one_plate_and_a_new_visit_another(user):
    user.create().close()
    user.visit("/plan")
    user.page.get_by_label("Number of trials").fill("5")
    user.press("Plan the plate")
    go_back(user)
    assert user.page.get_by_label("Number of trials").input_value() == "5"
    user.press("Plan the plate")
    assert user.status()["batches"] == 1 and user.text("h1") == "Plate 1"
    user.go("Plan a plate")
    assert user.page.get_by_label("Number of trials").input_value() == ""
    user.page.get_by_label("Number of trials").fill("5")
    user.press("Plan the plate")
    assert user.status()["batches"] == 2


def test_nothing_typed_is_lost_to_a_link_a_reload_or_another_card(user):
    with user.create() as campaign:
        campaign.suggest(wells=24)
    page, cell = user.page, lambda well: user.page.get_by_label(f"yield, well {well}", exact=True)
    user.visit("/record")
    user.paste("yield, well A1", "1\n2")
    cell("B1").fill("950")
    for leave in (lambda: (user.go("Map"), go_back(user)), page.reload, lambda: user.visit("/record?plate=1")):
        leave()
        assert [cell(well).input_value() for well in ("A1", "A2", "A3", "B1")] == ["1", "2", "", "950"]
    user.choose("Discard it")
    page.reload()
    assert cell("B1").input_value() == ""

    user.go("Aim and readouts")
    page.get_by_label("Highest possible").first.fill("")
    page.get_by_label("Lowest possible").first.fill("")
    user.choose("The best for each")
    user.press("Save this readout")
    assert page.get_by_label("The best for each").is_checked() and user.status()["aim"] == "pairs"
    assert page.locator(".kept").count() == 1
    user.go("Enter results")
    cell("A1").fill("950")
    user.press("Check the results")
    assert "950 for" in user.text(".doubt") and "far from 0 to 100%" in user.text(".doubt")

    user.home()
    user.press("Type the factors", "link")
    page.get_by_role("button", name="Add another thing that you choose").click()
    page.get_by_label("Its levels").nth(3).fill("THF\nDMF")
    user.press("All campaigns", "link")
    go_back(user)
    assert page.get_by_label("Its levels").nth(3).input_value() == "THF\nDMF"


def test_levels_keep_their_commas_and_names_are_mended(user):
    user.home()
    user.press("Type the factors", "link")
    page, card = user.page, lambda name: user.page.get_by_role("region", name=name)
    for row, (name, text) in enumerate(
        {"substrate": "(R,R)-DIOP", "ligand": "1,10-phenanthroline\nXPhso", "dose": "22,5"}.items()
    ):
        page.get_by_label("Name of the factor").nth(row).fill(name)
        page.get_by_label("Its levels").nth(row).fill(text)
    page.get_by_label("Name of the result").fill("Yield (%)")
    page.get_by_label("Name of the campaign").fill("mispelt")
    user.press("Check how it is understood")
    assert page.locator(".named li").all_inner_texts() == ["(R,R)-DIOP", "1,10-phenanthroline", "XPhso", "22,5"]
    user.press("Store the campaign")
    user.go("Rename or put away")
    page.get_by_label("Name of the campaign").fill(user.name)
    user.press("Rename the campaign")

    user.go("Factors")
    user.choose("Add levels", card("ligand"))
    card("ligand").get_by_label("New levels").fill("dppf, SPhos")
    user.press("Check them", within=card("ligand"))
    assert "taken for one level" in user.text(".doubt") and user.status()["right_items"] == 2
    user.press("Add the levels")
    for level, name, button in (("XPhso", "XPhos", "Rename the level"), ("dppf, SPhos", "", "Remove the level")):
        user.choose("Rename or remove", card("ligand"))
        card("ligand").get_by_label("The level", exact=True).select_option(level)
        card("ligand").get_by_label("The level's new name").fill(name)
        user.press(button, within=card("ligand"))
    assert card("ligand").locator(".chip").all_inner_texts() == ["1,10-phenanthroline", "XPhos"]

    user.go("Aim and readouts")
    user.choose("Measure something else too")
    page.get_by_label("Name of the result").fill("yield")
    user.press("Add the readout")
    assert "Yield (%) exists" in user.error_beside(page.get_by_label("Name of the result"))
    page.get_by_label("Name of the result").fill("purty")
    page.get_by_label("Unit").last.fill("nM")
    user.press("Add the readout")
    card("purty").get_by_label("Unit").fill("")
    user.press("Save this readout", within=card("purty"))
    user.choose("Rename or remove", card("purty"))
    card("purty").get_by_label("new name").fill("purity")
    user.press("Rename the readout", within=card("purty"))
    assert user.status()["readouts"][1] == {"name": "purity", "goal": "maximise"}
    user.choose("Rename or remove", card("purity"))
    user.press("Remove the readout", within=card("purity"))
    assert len(user.status()["readouts"]) == 1

    user.go("Rename or put away")
    user.press("Put the campaign away")
    assert not user.path.exists() and user.name not in user.text(".campaigns")
    user.choose("Campaigns that are put away")
    user.press(f"Bring back {user.name}")
    assert user.status()["right_items"] == 2


def test_uploads_name_their_fault_a_sheet_is_read_when_chosen_and_a_counter_is_no_result(user, tmp_path):
    page = user.page
    (picture := tmp_path / "plate.png").write_bytes(page.screenshot())
    user.upload_spreadsheet(picture)
    assert "plate.png is a picture, not a table; choose the spreadsheet" in user.text(".error")

    table = TRUTH[FACTORS].assign(
        Entry=range(1, 97), price=TRUTH["cost"], a=TRUTH["yield"], b=TRUTH["yield"][::-1].to_numpy()
    )
    with pd.ExcelWriter(book := tmp_path / "published.xlsx") as sheets:
        table.to_excel(sheets, sheet_name="All", index=False)
        table[:40].drop(columns="a").to_excel(sheets, sheet_name="Second ", index=False)
    user.upload_spreadsheet(book)
    assert "Which column is the result?" in user.text() and page.locator("[value=readout]:checked").count() == 0
    with page.expect_navigation():
        page.get_by_label("Sheet").select_option(index=1)
    settle(page)
    assert "40 rows" in user.text(".lead")
    assert [page.get_by_label(name, exact=True).input_value() for name in ("Entry", "price", "b")] == [
        "other",
        "other",
        "readout",
    ]

    (text := tmp_path / "russian.csv").write_text(
        "s,solvent,yield\n" + "a,этанол,1\na,вода,2\nb,этанол,3\nb,вода,4\n", "cp1251"
    )
    user.upload_spreadsheet(text)
    assert "is not Unicode" in user.text(".doubt")
    with page.expect_navigation():
        page.get_by_label("Its text").select_option(label="Cyrillic")
    settle(page)
    assert "этанол" in user.text(".preview")

    user.create().close()
    (twice := tmp_path / "twice.csv").write_text("solvent\nDMF\nNMP\nDMF\n")
    user.visit("/factors")
    card = page.get_by_role("region", name="solvent")
    user.choose("Add levels", card)
    card.get_by_label("Or a table of them").set_input_files(twice)
    user.press("Check them", within=card)
    assert "'DMF' is in both row 2 and row 4. Each item has one row, so remove or rename one" in user.text(".error")


def test_a_plate_is_restored_named_and_downloaded_whole_and_the_download_of_everything_opens(user, tmp_path):
    with user.create() as campaign:
        plate = measured(campaign.suggest(wells=24))
        campaign.record(plate[:10])
    user.visit("/plates/1")
    user.choose("Give up the pending trials")
    user.press("Give up 14 trials")
    user.press("Plate 1", "link")
    user.press("Bring back 14 trials")
    user.choose("Name this plate")
    user.page.get_by_label("Its name or its barcode").fill("B-0042")
    user.press("Save the name")
    whole = user.table("Download for Excel", tmp_path)
    assert user.text("h1") == "Plate 1: B-0042" and whole["well"].equals(plate["well"])
    assert whole["yield"][:10].equals(plate["yield"][:10]) and whole["yield"][10:].isna().all()

    user.go("Export")
    for file in (user.download("Download everything", tmp_path), user.path):
        user.upload_spreadsheet(file)
        assert "10 results in a screen of 96 combinations, and 14 pending" in user.text()
    assert user.path.with_stem(f"{user.name} 3").exists()


def test_the_findings_are_for_any_readout_and_every_page_fits_a_phone(user):
    with user.create(["yield", "cost:goal=minimise"]) as campaign:
        cheapest = run(campaign, 1, 24, readouts=("yield", "cost"), wells=24)["cost"].min()
        campaign.suggest(wells=24)
    user.page.set_viewport_size(PHONE)
    for page, words in (("/map", "The map of cost"), ("/check", "trusted on cost?"), ("", f"{cheapest:.1f}")):
        user.visit(page)
        user.press("cost", "link", user.page.locator("#readouts"))
        assert words in user.text("#map-1, #check-1, #progress-1")
    for label in PAGES:
        user.go(label)
        assert not overflows(user.page), label


@pytest.mark.parametrize("screen", ["made up", "amidation"])
def test_the_printed_report_is_not_clipped_or_tiny(user, tmp_path, screen):
    if screen == "amidation":
        sides, table = (
            (["nucleophile_name"], ["activator_name", "base_name", "solvent_name"]),
            pd.read_csv(shared_data("flat/amidation.csv")),
        )
        table, readouts = table[[*sides[0], *sides[1], "yield"]].sample(200, random_state=0), ["yield"]
    else:
        sides, readouts = (["substrate"], FACTORS[1:]), ["yield", "cost:goal=minimise"]
        table = (
            (TRUTH * [1, 1, 1, 1, 12345, 1000])
            .sample(60, random_state=0)
            .replace({"SPhos": "a ligand with a very long name indeed"})
        )
    with pb.Campaign.create(user.path, *sides, table=table, readouts=readouts, seed=0) as campaign:
        campaign.report(report := tmp_path / "report.html")
    user.page.set_content(report.read_text("utf-8"))
    settle(user.page)
    user.page.emulate_media(media="print")
    user.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert user.page.evaluate(CLIPPED) == []
    heights = user.page.locator(".map td, .list td").evaluate_all(
        "all => all.map(one => parseFloat(getComputedStyle(one).fontSize) * one.currentCSSZoom)"
    )
    assert 0.75 * min(heights) >= 7  # points
