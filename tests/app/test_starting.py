"""From nothing to a stored campaign, in Chromium."""

import pandas as pd
from browsing import settle
from lab_screen import FACTORS, PRICES, TRUTH
from support import shared_data

COUNT_CLICKS = """for (const kind of ["pointerdown", "keydown"])
  addEventListener(kind, () => sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1, true);"""


def test_from_the_amidation_file_to_a_downloaded_plate_takes_at_most_ten_clicks(user, tmp_path):
    source = shared_data("flat/amidation.csv")
    user.page.add_init_script(COUNT_CLICKS)
    user.upload_spreadsheet(source)
    user.choose("Only its levels")
    user.press("Check how it is understood")
    user.press("Store the campaign")
    user.press("Plan the plate")
    plate = user.table("Download for Excel", tmp_path)
    in_file_dialog = 2
    assert 6 <= int(user.page.evaluate("sessionStorage.clicks")) <= 10 - in_file_dialog
    factors = ["nucleophile_name", "activator_name", "base_name", "solvent_name"]
    assert len(plate[factors].merge(pd.read_csv(source))) == plate["well"].nunique() == 96
    assert plate["yield"].isna().all() and plate["predicted"].isna().all()


def test_a_workbook_is_guessed_at_shown_as_understood_and_only_then_stored(user, tmp_path):
    table = TRUTH.assign(**{"ligand size": TRUTH["ligand"].map(PRICES)})
    table = table.sample(40, random_state=0).assign(operator=["day", "night"] * 20)
    with pd.ExcelWriter(path := tmp_path / f"{user.name}.xlsx") as book:
        pd.DataFrame({"solvent": ["THF"], "lot": ["L1"]}).to_excel(book, sheet_name="Stock", index=False)
        table.to_excel(book, sheet_name="Runs", index=False)
    user.upload_spreadsheet(path)
    page = user.page
    assert page.get_by_label("Sheet").input_value() == "Runs" and table["ligand"].iloc[0] in user.text(".preview")
    roles = [page.get_by_label(name, exact=True).input_value() for name in (*FACTORS, "yield", "cost", "ligand size")]
    assert roles == ["left", "right", "right", "right", "readout", "other", "other"]

    page.get_by_label("cost", exact=True).select_option(label="A result")
    page.get_by_label("operator", exact=True).select_option(label="A description or a note")
    for name in FACTORS[1:]:
        page.get_by_label(name, exact=True).select_option(label="Something I test")
    user.press("Check how it is understood")
    assert user.text("#columns-error") == "Mark at least one column as something that you choose."
    for name in FACTORS[1:]:
        page.get_by_label(name, exact=True).select_option(label="Something I choose")
    assert "The best ligand, solvent and temperature for each substrate" in user.text(".aims")
    user.choose("The best for each")
    user.press("Check how it is understood")
    for words in ("for each substrate?", "Results to store 40", "ligand size numbers", "operator notes", "lower is"):
        assert words in user.text()
    user.press("Go back", "link")
    page.get_by_label("cost", exact=True).select_option(label="Leave it out of the model")
    user.press("Check how it is understood")
    assert not user.path.exists()

    user.press("Store the campaign")
    assert "Use the ligand, solvent and temperature listed for each substrate" in user.text("#answer")
    status = user.status()
    assert (status["aim"], status["results"]) == ("each", 40)
    assert status["readouts"] == [{"name": "yield", "goal": "maximise", "unit": "%", "bounds": [0, 100]}]


def test_typed_factors_keep_what_was_typed_and_show_each_error_beside_its_field(user, tmp_path):
    (ligands := tmp_path / "ligands.csv").write_text("ligand,cone angle\nXPhos,210\nSPhos,204\n")
    user.home()
    user.press("Type the factors", "link")
    page = user.page
    page.get_by_role("button", name="Add another thing that you choose").click()
    names, levels = page.get_by_label("Name of the factor"), page.get_by_label("Its levels")
    typed = {"amine": "aniline\n2,6-xylidine", "solvent": "THF\n1,4-dioxane", "ligand": "", "temperature": "40\n40"}
    for row, (name, text) in enumerate(typed.items()):
        names.nth(row).fill(name)
        levels.nth(row).fill(text)
    page.get_by_label("A table with a row for each level").nth(2).set_input_files(ligands)
    page.get_by_label("Name of the result").fill("Kd")
    assert page.get_by_label("Better is").input_value() == "minimise"
    page.get_by_label("Lowest possible").fill("little")
    page.get_by_label("Name of the campaign").fill("../outside")
    user.choose("Selectivity")
    page.get_by_label("Selective for").fill("nothing")
    for field, error, wrong, right in [
        (page.get_by_label("Name of the campaign"), "cannot start with a dot", "../outside", user.name),
        (levels.nth(3), "The levels of temperature repeat a value.", "40\n40", "40\n60"),
        (page.get_by_label("Lowest possible"), "Write a number, not 'little'.", "little", "0"),
        (page.get_by_label("Selective for"), "'nothing'", "nothing", "THF | XPhos | 40"),
    ]:
        user.press("Check how it is understood")
        assert error in user.error_beside(field) and field.input_value() == wrong
        field.fill(right)
    user.press("Check how it is understood")
    user.press("Store the campaign")
    with user.campaign() as campaign:
        plate, status = campaign.suggest(16), campaign.status()
        assert campaign.columns()["ligand"]["cone angle"] == "numbers"
    assert {name: set(plate[name]) for name in typed} == {
        "amine": {"aniline", "2,6-xylidine"},
        "solvent": {"THF", "1,4-dioxane"},
        "ligand": {"XPhos", "SPhos"},
        "temperature": {40, 60},
    }
    assert (status["goal"], status["aim"]) == ("minimise", "selective")
    assert not list(user.app.folder.parent.glob("outside*"))


def test_a_file_that_is_unreadable_or_too_large_is_refused_beside_its_field(user, tmp_path):
    (broken := tmp_path / "broken.xlsx").write_text("no workbook")
    user.upload_spreadsheet(broken)
    field = user.page.get_by_label("Your spreadsheet")
    assert user.error_beside(field).startswith("broken.xlsx is not a readable xlsx file")
    with (large := tmp_path / "large.csv").open("wb") as file:
        file.truncate(50_000_001)
    field.set_input_files(large)
    assert user.error_beside(field) == "That is past the limit of 50 MB for an upload."


def test_the_example_goes_from_start_to_answer_by_keyboard_alone(user):
    page = user.page

    def tab_to(words):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("words => document.activeElement.innerText.startsWith(words)", words):
                return
        raise AssertionError(f"Tab never reaches {words}")

    def enter(words):
        tab_to(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        settle(page)

    user.home()
    for words in ("Try the example", "Store the campaign", "Plan the plate", "Enter results"):
        enter(words)
    tab_to("Fill in the example")
    page.keyboard.press("Space")
    page.keyboard.press("Tab")
    page.keyboard.type("failed\n")
    assert page.evaluate("document.activeElement.ariaLabel") == "yield, well A2"
    enter("Check the results")
    enter("Store the results")
    assert "Stored 23 new results, 1 failed trial on plate 1." in user.text()
    assert user.text(".hero h2").startswith("Use catalyst ") and "Run another plate" in user.text(".hero")
