"""Search spaces of every kind, in Chromium."""

import numpy as np
import pandas as pd
from bench_user import PAGES
from support import shared_data


def test_typed_ranges_a_mixture_and_a_constraint_lead_to_a_plate_curves_and_predictions(user, tmp_path):
    user.home()
    user.press("Type the factors", "link")
    page = user.page
    assert "The best single setting" in user.text()
    page.locator("#right-0-name").fill("solvent")
    user.choose("Or make it a mixture")
    page.locator("#right-0-parts").fill("water 0.1..0.5\nTHF\ntoluene")
    page.locator("#right-1-name").fill("temperature")
    page.get_by_text("Or let it be any amount").nth(1).click()
    page.locator("#right-1-from").fill("120")
    page.locator("#right-1-to").fill("60")
    user.choose("Limit the amounts together")
    page.get_by_label("Constraints").fill("temperature * water <= 40")
    page.get_by_label("Name of the result").fill("yield")
    page.get_by_label("Name of the campaign").fill(user.name)
    user.press("Check how it is understood")
    assert "is empty" in user.error_beside(page.locator("#right-1-to"))
    page.locator("#right-1-from").fill("20")
    user.press("Check how it is understood")
    assert "not linear" in user.error_beside(page.get_by_label("Constraints"))
    page.get_by_label("Constraints").fill("temperature + 100 * water <= 90")
    user.press("Check how it is understood")
    assert "from 20 to 60" in user.text() and "water + THF + toluene = 1" in user.text()
    user.press("Store the campaign")
    user.choose("24 wells")
    page.get_by_role("group", name="temperature").get_by_label("The same in every well").check()
    user.press("Plan the plate")
    plate = user.table("Download as CSV", tmp_path)
    assert plate["temperature"].nunique() == 1 and (plate["temperature"] + 100 * plate["water"]).max() <= 90 + 1e-9
    assert np.allclose(plate[["water", "THF", "toluene"]].sum(axis=1), 1)

    with user.campaign() as campaign:
        campaign.record(plate.assign(**{"yield": 100 * plate["THF"]}))
    user.visit()
    for label in (label for label in PAGES if label != "Map"):
        user.go(label)
    user.go("Effects")
    assert page.locator("#responses figure.drawn").count() == 4
    user.go("Predict")
    nearby = f"{plate['temperature'][0] - 0.03:.2f}"  # the plate says nothing of other temperatures
    for name, text in {"water": "0.1", "THF": "0.8", "toluene": "0.1", "temperature": nearby}.items():
        page.get_by_label(name, exact=True).fill(text)
    user.press("Predict")
    assert nearby in user.text("#predictions") and 75 < user.table("Download as CSV", tmp_path)["predicted"].item() < 85


def test_the_review_offers_to_keep_to_a_table_that_is_no_crossing(user, tmp_path):
    rows = [(f"s{n}", f"L{k}", f"B{k % 3}", 5.0 * n + k) for n in range(8) for k in range(6)]
    pd.DataFrame(rows, columns=["substrate", "ligand", "base", "yield"]).to_csv(
        path := tmp_path / f"{user.name}.csv", index=False
    )
    user.upload_spreadsheet(path)
    user.page.get_by_label("base", exact=True).select_option(label="Something I choose")
    user.choose("Only its levels")
    user.press("Check how it is understood")
    assert "The table has only 6 of the 18 combinations of ligand and base" in user.text()
    user.press("Keep to the table's combinations")
    assert "Combinations 48" in user.text() and "has only" not in user.text()
    user.press("Store the campaign")
    assert user.status()["right_items"] == 6 and user.status()["results"] == 0


def test_pairs_from_one_typed_list(user):
    user.home()
    user.press("Type the factors", "link")
    user.page.locator("#left-0-name").fill("drug")
    user.page.locator("#left-0-levels").fill("a\nb\nc\nd\ne")
    user.choose("Pair these with each other")
    user.choose("The single best result")
    user.page.get_by_label("Name of the result").fill("synergy")
    user.page.get_by_label("Name of the campaign").fill(user.name)
    user.press("Check how it is understood")
    assert "Combinations 10" in user.text()
    user.press("Store the campaign")
    user.press("Plan the plate")
    assert user.status()["pending"] == 10
    for label in PAGES:
        user.go(label)


def test_a_published_file_of_one_reaction_goes_unchanged_to_a_next_plate(user, tmp_path):
    source = shared_data("flat/ML_HTE_SURF.csv")
    user.upload_spreadsheet(source)
    user.press("Check how it is understood")
    user.press("Store the campaign")
    user.press("Plan a plate", "link")
    user.press("Plan the plate")
    plate, table = user.table("Download as CSV", tmp_path), pd.read_csv(source, keep_default_na=False)
    factors = [
        "temperature_deg_c",
        *(f"{own}_name" for own in ("reagent_1", "catalyst", "ligand", "solvent_1", "solvent_2")),
    ]
    assert list(plate)[2:8] == factors and list(plate)[-1] == "product_1_area%" and plate["well"].nunique() == 96
    assert plate["predicted"].mean() > table["product_1_area%"].mean()
