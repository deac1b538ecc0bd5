"""Workbooks of each format are read as they are shown, and a table past the limit is refused unparsed."""

import datetime
import re
import shutil
import zipfile

import odfdo
import openpyxl
import pandas as pd
import pytest
from support import ROOT

import pairbandit as pb
from pairbandit.tables import cells

pytestmark = pytest.mark.filterwarnings("error::pairbandit.errors.PairBanditWarning")
XLS = ROOT / "tests" / "faults" / "formats.xls"
IDS, FEATURES = ("007", "K₂CO₃", "12"), [[85, 20, 1, 0, 1], [50, 20, 2, 1, 0], [0.5, 60.5, 30, 0, 1]]


def workbook(path, rows, merged=(), **formats):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    for place, shown_as in formats.items():
        book.active[place].number_format = shown_as
    book.save(path / "items.xlsx")
    return path / "items.xlsx"


def spreadsheet(path, *rows):
    """An ods file with these rows of markup, padded to the sheet's edges as LibreOffice does."""
    padding = '<table:table-cell table:number-columns-repeated="16000"/>'
    markup = "".join(f"<table:table-row>{''.join(row)}{padding}</table:table-row>" for row in rows)
    markup += f'<table:table-row table:number-rows-repeated="1048000">{padding}</table:table-row>'
    document = odfdo.Document("spreadsheet")
    document.body.clear()
    document.body.append(odfdo.Element.from_tag(f'<table:table table:name="Items">{markup}</table:table>'))
    document.save(path / "items.ods")
    return path / "items.ods"


def cell(shown, kind="string", value=None, more=""):
    attribute = f"{kind}-value" if kind in ("time", "boolean") else "value"
    more += "" if value is None else f' office:{attribute}="{value}"'
    return f'<table:table-cell office:value-type="{kind}" {more}><text:p>{shown}</text:p></table:table-cell>'


def test_an_xls_file_keeps_its_formats_merges_and_hidden_sheets():
    items = pb.Items.from_table(XLS)
    assert items.ids == IDS and items.features.tolist() == FEATURES
    assert pb.Items.from_table(XLS, sheet="Old").ids == ("old",)


def test_an_ods_file_keeps_its_formats_and_merges(tmp_path):
    yes, no = cell("TRUE", "boolean", "true"), cell("FALSE", "boolean", "false")
    hours = {count: cell(f"{count}:00:00", "time", f"PT{count:02}H00M00S") for count in (1, 2, 30)}
    merged, covered = cell(20, "float", 20, 'table:number-rows-spanned="2"'), "<table:covered-table-cell/>"
    path = spreadsheet(
        tmp_path,
        [cell("Screen of May", more='table:number-columns-spanned="5"')],
        map(cell, ["id", "purity", "temp", "time", "dry"]),
        [cell("007", "float", 7), cell("85%", "percentage", 0.85), merged, hours[1], yes],
        [cell("K₂CO₃"), cell("50%", "percentage", 0.5), covered, hours[2], no],
        [cell(12, "float", 12), cell("1%", "percentage", 0.005), cell("60,5", "float", 60.5), hours[30], yes],
    )
    items = pb.Items.from_table(path)
    assert items.ids == IDS and items.features.tolist() == FEATURES


def test_an_ods_cell_that_is_stored_once_fills_its_repeats(tmp_path):
    twice = cell(5, "float", 5, 'table:number-columns-repeated="2"')
    path = spreadsheet(tmp_path, map(cell, ["id", "x", "y"]), [cell("a"), twice])
    assert pb.Items.from_table(path).features.tolist() == [[5, 5]]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ('<table:table-cell table:formula="of:=1+1"/>', "no saved value"),
        (cell("#DIV/0!", "float", 0, 'table:formula="of:=1/0"'), "'#DIV/0!' in row 2"),
    ],
)
def test_an_ods_formula_without_a_value_is_refused(tmp_path, formula, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        pb.Items.from_table(spreadsheet(tmp_path, map(cell, ["id", "x"]), [cell("a"), formula]))


def test_a_file_is_read_by_its_content_whatever_its_suffix(tmp_path):
    (tmp_path / "instrument.xls").write_text("id\tx\nPAR1\t1\n")
    assert pb.Items.from_table(tmp_path / "instrument.xls").ids == ("PAR1",)
    assert pb.Items.from_table(shutil.copy(XLS, tmp_path / "renamed.csv")).ids == IDS


def test_merged_titles_and_groups_of_headers_are_not_the_header(tmp_path):
    rows = [["Screen of May"], ["id", "Conditions"], [None, "x", "y"], ["a", 1], ["b", 2, 3]]
    items = pb.Items.from_table(workbook(tmp_path, rows, ["A1:C1", "A2:A3", "B2:C2", "B4:C4"]))
    assert items.ids == ("a", "b") and items.features.tolist() == [[1, 1], [2, 3]]


def test_padding_and_a_literal_sign_are_not_percentages(tmp_path):
    path = workbook(tmp_path, [["id", "x"], ["a", 0.5], ["b", 85]], B2="0.0_%", B3='0"%"')
    assert pb.Items.from_table(path).features.tolist() == [[0.5], [85]]


def test_durations_under_and_over_a_day_share_a_unit(tmp_path):
    path = workbook(tmp_path, [["id", "x"], ["a", datetime.time(1, 30)], ["b", datetime.timedelta(days=2)]])
    assert pb.Items.from_table(path).features.tolist() == [[1.5], [48]]


@pytest.mark.parametrize(("saved", "features"), [("", None), ("0", None), ("15", [[15], [3]])])
def test_a_formula_counts_only_by_a_saved_value(tmp_path, saved, features):
    path = tmp_path / "saved.xlsx"
    plain = workbook(tmp_path, [["id", "x"], ["a", "=10+5"], ["b", 3]])
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", f"</f><v>{saved}</v>".encode(), source.read(name)))
    assert pb.Items.from_table(path, ignore="x").dimension == 0
    if features:
        assert pb.Items.from_table(path).features.tolist() == features
    else:
        with pytest.raises(pb.InvalidInputError, match="row 2, column 'x' is a formula with no saved value"):
            pb.Items.from_table(path)


@pytest.mark.parametrize(
    ("writer", "suffix", "parser"),
    [
        ("to_csv", "csv", "ftfy.guess_bytes"),
        ("to_excel", "xlsx", "openpyxl.load_workbook"),
        ("to_parquet", "parquet", "pyarrow.parquet.ParquetFile.read"),
    ],
)
def test_a_table_past_the_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch, writer, suffix, parser):
    path = tmp_path / f"items.{suffix}"
    frame = pd.DataFrame({"id": [f"a, b, c, {number}" for number in range(49)], "x": 1.5})
    getattr(frame, writer)(path, index=False)
    monkeypatch.setattr(cells, "MAX_CELLS", 100)
    assert len(pb.Items.from_table(path)) == 49  # commas within quotes do not count
    monkeypatch.setattr(cells, "MAX_CELLS", 90)
    monkeypatch.setattr(parser, lambda *arguments, **options: pytest.fail("it was parsed"))
    with pytest.raises(pb.TooLargeError, match="limit of 90 cells"):
        pb.Items.from_table(path)
