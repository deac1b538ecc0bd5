"""Plates, results and changes of course, in Chromium."""

import io
import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
from bench_user import PAGES, User
from browsing import MARKUP, TABLET, overflows, watched_page
from lab_screen import FACTORS, measured, run

import pairbandit as pb
from pairbandit.cli import main

SEND_TWICE = """async button => {
  const body = new URLSearchParams(new FormData(button.form));
  await Promise.all([1, 2].map(() => fetch(button.form.action, {method: "POST", body})));
}"""
UNLABELLED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
  .filter(field => !field.labels.length && !field.ariaLabel).map(field => field.name)"""


def test_a_plate_keeps_its_constraints_and_is_shown_as_wells_downloaded_printed_and_given_up(user, tmp_path):
    user.create().close()
    user.visit("/plan")
    page, group = user.page, lambda name: user.page.get_by_role("group", name=name, exact=True)
    controls, count = page.get_by_label("Wells kept for controls"), page.get_by_label("Number of trials")
    controls.fill("A1, E9")
    count.fill("12")
    page.get_by_label("Runs of each combination").fill("2")
    group("temperature").get_by_label("The same in every well").check()
    group("substrate").get_by_label("at most").fill("2")
    for words in ("Use only some", "XPhos", "dppf"):
        user.choose(words, group("ligand"))
    user.press("Plan the plate")
    assert "has no well 'E9'" in user.error_beside(controls) and controls.input_value() == "A1, E9"
    controls.fill("A1, D6")
    user.press("Plan the plate")
    assert "fit within the caps" in user.text("#constraints-error")
    group("substrate").get_by_label("at most").fill("4")
    user.press("Plan the plate")

    plate = user.table("Download as CSV", tmp_path)
    assert plate.equals(user.table("Download for Excel", tmp_path)) and len(plate) == 12
    assert set(plate["ligand"]) == {"XPhos", "dppf"} and plate["temperature"].nunique() == 1
    assert plate["substrate"].value_counts().max() <= 4 and set(plate.groupby(FACTORS).size()) == {2}
    wells = page.locator(".tray").first.locator(".well[title]").evaluate_all("wells => wells.map(well => well.title)")
    contents = [f"{row['well']}: {', '.join(str(row[name]) for name in FACTORS)}" for _, row in plate.iterrows()]
    assert wells == ["A1: control", *contents, "D6: control"]

    page.evaluate("addEventListener('beforeprint', () => document.title = 'printing')")
    page.get_by_role("button", name="Print").click()
    assert page.title() == "printing"
    page.emulate_media(media="print")
    assert page.locator(".tray").first.is_visible() and not page.locator("nav").is_visible()
    page.emulate_media(media="screen")
    user.choose("Give up the pending trials")
    user.press("Give up 12 trials")
    assert user.status()["pending"] == 0 and "12 given up" in user.text()


def test_results_are_typed_and_pasted_checked_stored_corrected_and_undone(user):
    with user.create() as campaign:
        truth = measured(campaign.suggest(wells=24, controls=1)).set_index("well")["yield"]
    user.visit("/record")
    page, cell = user.page, lambda well: user.page.get_by_label(f"yield, well {well}", exact=True)
    block = ["\t1\t2\t3\t4\t5\t6"]
    block += ["\t".join([row, *(str(truth.get(f"{row}{n}", 0)) for n in range(1, 7))]) for row in "ABCD"]
    user.paste("yield, well B2", "\r\n".join(block) + "\r\n")
    assert [float(cell(well).input_value()) for well in truth.index] == truth.tolist()
    user.paste("yield, well D4", "1\n2\n3\n4\n")
    assert "Nothing was pasted" in user.error_beside(cell("D4")) and float(cell("D4").input_value()) == truth["D4"]
    user.paste("yield, well A1", "<5\nlost\n7000\n\n")
    user.press("Check the results")
    assert user.error_beside(cell("A2")).startswith("Not a number: 'lost'.") and cell("A3").input_value() == "7000"
    cell("A2").fill("failed")
    user.press("Check the results")
    assert "21 new 1 failed" in user.text(".tally") and user.text(".surprise").startswith("A3")
    assert "Well A3: 7000" in user.text(".doubt") and "--" not in user.text() and user.status()["results"] == 0
    user.press("Store the results")
    assert [user.status()[key] for key in ("results", "failed", "pending")] == [21, 1, 1]

    user.go("All results")
    for words, rows in (("nothing such", 0), ("a3", 1)):
        page.get_by_label("A level, a well or a trial").fill(words)
        user.press("Find")
        assert page.locator(".grid tbody tr").count() == rows
    cell("A3").fill("")
    user.press("Check the corrections")
    assert "cannot be emptied" in user.error_beside(cell("A3"))
    cell("A3").fill("70")
    user.press("Check the corrections")
    assert "was 7000, now 70" in user.text(".wrong") and user.status()["best"]["reward"] == 7000
    user.press("Store and replace")
    with user.campaign() as campaign:
        assert campaign.results().set_index("well")["yield"][["A1", "A3"]].tolist() == ["<5", 70]
    user.go("All results")
    page.get_by_text("Undo", exact=True).nth(1).click()
    user.press("Undo recording 2")
    assert user.status()["best"]["reward"] == 7000


def test_an_instrument_s_file_is_explained_before_it_is_stored_beside_the_command_line(user, tmp_path):
    with user.create() as campaign:
        first, _ = (measured(campaign.suggest(4, wells=24)) for _ in range(2))
    export = tmp_path / "run 7.csv"
    export.write_text("Well,Sample type,Yield (%),Area\nA1,sample,41,90\nA02,sample,n.d.,0\nD6,blank,0.2,1\n")
    user.visit("/record")
    page = user.page
    page.get_by_label("The instrument's export").set_input_files(export)
    user.press("Check the file")
    assert "What does n.d. mean for yield? Zero: none was found" in user.error_beside(page.locator("#file-nd"))
    page.locator("#file-nd").select_option("zero")
    user.press("Check the file")
    error = user.error_beside(page.get_by_label("Its wells are of"))
    assert error == "run 7.csv names only wells; say which plate it is of: 1, 2."
    page.get_by_label("Its wells are of").select_option(label="plate 1")
    user.press("Check the file")
    for words in ("2 new", "1 controls", "“Yield (%)” of run 7.csv", "on plate 1", "notes: Sample type, Area", "for 0"):
        assert words in user.text()

    first[2:].to_csv(rest := tmp_path / "rest.csv", index=False)
    assert main(["record", str(user.path), str(rest)]) == 0
    user.press("Store the results")
    assert "changed since this check" in user.text(".wrong") and user.status()["results"] == 2
    user.press("Go back", "link")
    user.press("Check the file")
    user.press("Store the results")
    assert "4 results in a screen of 96 combinations, and 4 pending" in user.text()

    user.go("Enter results")
    user.choose("Or paste a whole table")
    page.get_by_label("The table").fill(first[2:][["trial", "yield"]].to_csv(sep="\t", index=False))
    user.press("Check the file")
    assert "There is nothing new to store" in user.text() and "2 already stored" in user.text()


def test_standards_are_typed_n_d_is_asked_about_once_and_each_plate_is_drawn(user):
    with user.create() as campaign:
        for shift in (0, 12):
            plate = measured(campaign.suggest(wells=24, controls="D6")).set_index("well")["yield"] + shift
            user.visit("/record")
            user.paste("yield, well A1", "\n".join(map(str, ["n.d.", *plate[1:].round(2), 50 + shift])))
            user.press("Check the results")
            if not shift:
                assert "What does n.d. mean for yield?" in user.error_beside(user.page.locator("#nd"))
                user.page.locator("#nd").select_option("failed")
                user.press("Check the results")
            assert "1 reading of standards" in user.text()
            user.press("Store the results")
        assert campaign.controls()["value"].tolist() == [50, 62] and campaign.status()["failed"] == 2
    user.go("Model check")
    assert user.page.locator("#drift table").count() == 2 and user.page.locator("#drift td.result").count() == 44
    assert "Whole plates read high or low" in user.text("#drift")


def test_long_work_shows_progress_blocks_no_page_and_is_done_once(user):
    user.create(repeats=True).close()
    user.visit("/plan")
    page, button = user.page, user.page.get_by_role("button", name="Plan the plate")
    with closing(sqlite3.connect(user.path, isolation_level=None)) as other_program:
        other_program.execute("BEGIN IMMEDIATE")  # the plate cannot be stored until this ends
        button.evaluate(SEND_TWICE)
        with page.expect_navigation():
            button.dblclick()
        page.reload()
        assert "Choosing the next plate" in user.text("[data-waiting]") and page.locator("progress").is_visible()
        other = User(page.context.new_page(), user.app, user.name)
        other.visit("/factors")
        assert "Choosing the next plate" in other.text(".notice") and "XPhos" in other.text()
    page.wait_for_url("**/plates/1?*")
    page.reload()
    assert (user.status()["batches"], user.status()["pending"]) == (1, 24)

    # Further runs are the one kind of result that the campaign itself would take twice.
    user.go("Enter results")
    user.choose("Or paste a whole table")
    page.get_by_label("The table").fill("substrate,ligand,solvent,temperature,yield\ns1,XPhos,THF,40,55")
    page.get_by_label("These are further runs").check()
    user.press("Check the file")
    other.page.goto(page.url)
    page.get_by_role("button", name="Store the results").evaluate(SEND_TWICE)
    user.press("Store the results")
    page.reload()
    other.press("Store the results")
    assert (user.status()["recordings"], user.status()["results"]) == (1, 1)


def test_levels_the_aim_and_readouts_change_and_everything_is_exported(user, tmp_path):
    with user.create() as campaign:
        run(campaign, 1).to_csv(earlier := tmp_path / "earlier.csv", index=False)
    user.visit("/factors")
    page, card = user.page, lambda name: user.page.get_by_role("region", name=name)
    user.choose("Add levels", card("solvent"))
    field = card("solvent").get_by_label("New levels")
    field.fill("DMF\nthf")
    user.press("Check them", within=card("solvent"))
    assert "already has 'THF'" in user.error_beside(field)
    field.fill("DMF\nDCM")
    user.press("Check them", within=card("solvent"))
    user.press("Add the levels")
    for words in ("PPh3", "dppf"):
        user.choose(words, card("ligand"))
    user.press("Retire those chosen")
    user.choose("dppf", card("ligand"))
    user.press("Bring back those chosen")
    user.choose("Rule some out")
    for name, level in (("solvent", "DCM"), ("temperature", "60"), ("temperature", "100")):
        user.choose(level, page.get_by_role("group", name=name))
    user.press("Never use these together")
    user.press("Allow again")
    status = user.status()
    assert [(factor["levels"], factor["retired"]) for factor in status["factors"][1:3]] == [(3, 1), (4, 0)]
    assert status["forbidden_levels"] == [{"solvent": "DCM", "temperature": "100"}]

    user.go("Aim and readouts")
    user.choose("One choice for all")
    page.get_by_label("Count a success at").fill("60")
    user.press("Save the aim")
    page.get_by_label("Unit").first.fill("nM")
    user.press("Save this readout")
    assert "its unit cannot change" in user.error_beside(page.get_by_label("Unit").first)
    page.get_by_label("Its table").set_input_files(earlier)
    user.press("Bring it in")
    assert (user.status()["threshold"], user.status()["related"]) == (60, {"earlier.csv": 12})
    user.go("Answer")
    user.choose("Change the difference")
    for tolerance, words in (("3", "a share"), ("0.3", "at most 30% of the cases")):
        page.get_by_label("A difference that does not matter").fill(tolerance)
        user.press("Save it, and weigh again")
        assert words in user.text("#tolerance-error, .hero")
    assert user.status()["tolerance"] == 0.3

    user.go("Export")
    with zipfile.ZipFile(user.download("Download everything", tmp_path)) as archive, user.campaign() as campaign:
        tables = {name: pd.read_csv(io.BytesIO(archive.read(name))) for name in archive.namelist() if ".csv" in name}
        assert tables["results.csv"]["yield"].tolist() == campaign.results()["yield"].tolist()
        assert tables["answer.csv"]["right"].tolist() == campaign.answer()["right"].tolist()
        assert tables["factor-3.csv"]["solvent"].tolist() == ["THF", "1,4-dioxane", "DMF", "DCM"]
        assert archive.read("report.html") == user.download("Download the report", tmp_path).read_bytes()
        with pb.Campaign.open(archive.extract(user.path.name, tmp_path)) as copy:
            assert copy.status() == campaign.status()
    assert user.table("For Excel", tmp_path)["yield"].equals(tables["results.csv"]["yield"])


def test_every_page_empty_and_full_fits_a_tablet_labels_its_fields_and_keeps_text_as_text(user, tmp_path):
    user.path = user.path.with_name(f"{user.name} &amp; 50% #1 é.db")
    sides = {f"a{MARKUP}": [f"{MARKUP}{n}" for n in range(4)]}, {"base": [MARKUP, "=1+1", "{{ 7 * 7 }}", "$x$"]}
    readouts = [pb.Readout(f"r{MARKUP}", unit=MARKUP), pb.Readout("cost", "minimise")]
    user.page.set_viewport_size(TABLET)
    with pb.Campaign.create(user.path, *sides, readouts=readouts, seed=0) as campaign:
        for is_full in (False, True):
            user.visit()
            for label in PAGES:
                user.go(label)
                assert not overflows(user.page) and user.page.evaluate(UNLABELLED) == [], label
                assert user.page.locator("#broken").count() == 0 and user.path.stem in user.page.title(), label
                assert ("No results yet" in user.text()) == (
                    label in ("Answer", "Effects", "All results") and not is_full
                )
            plate = campaign.suggest(2 if is_full else 12, wells=24)
            campaign.record(
                plate[:11].assign(**{readouts[0].name: range(11), "cost": range(11)}) if not is_full else plate
            )
    user.visit("/record?plate=2")
    user.page.locator(".grid [type=text]").first.fill(MARKUP)
    user.press("Check the results")
    assert user.page.locator("[aria-invalid]").input_value() == MARKUP and user.page.locator("#broken").count() == 0
    user.visit("/plates/1")
    assert MARKUP in user.text(".legend") and "{{ 7 * 7 }}" in user.text(".legend")
    user.visit("/export")
    assert "'=1+1" in set(user.table("As CSV", tmp_path)["base"])


def test_what_was_typed_survives_a_restart_and_the_app_leaves_only_campaigns_behind(browser, launch, tmp_path):
    with watched_page(browser, "http://127.0.0.1:") as page:
        with launch(tmp_path / "made") as app:
            user = User(page, app, "kept")
            user.create().close()
            user.visit("/plan")
            page.get_by_label("Number of trials").fill("5")
            app.process.kill()
        with launch(app.folder, port=app.address.strip("/").rpartition(":")[2]):
            user.press("Plan the plate")
            assert "the app was restarted" in user.text(".wrong").lower() and user.status()["pending"] == 0
            user.press("Plan the plate")
    assert user.status()["pending"] == 5 and [path.name for path in app.folder.iterdir()] == ["kept.db"]
