"""Files as people save them give the same result as a clean one, or a message that names the cause."""

import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pairbandit as pb
from pairbandit.tables.safe_text import guarded, unguarded
from pairbandit.tables.writing import write_table

CLEAN = "id,mass,solvent\ncafé,1.5,water\nb,20.25,DMSO\nc,-3,water\nd,85,DMSO\n"
FEATURES = [[1.5, 0, 1], [20.25, 1, 0], [-3, 0, 1], [85, 1, 0]]
VARIANTS = {
    "clean": CLEAN.encode(),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "declared separator": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "title rows": ("Screen of May\nDate,3 May\n\n" + CLEAN).encode(),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,\n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "letter case": CLEAN.replace("id,mass", "ID,Mass").replace("3,water", "3,Water").encode(),
    "a full stop and wide letters": CLEAN.replace("5,water", "5,\uff57ater.").encode(),
    "percent and a true minus": CLEAN.replace("85", "85%").replace("-", "\u2212").encode(),
    "repeated header": CLEAN.replace("c,-3", "id,mass,solvent\nc,-3").encode(),
}
AWKWARD_IDS = ["007", "1E5", "NA", "None", "1-2", "=SUM(A1)", "-OMe", "<b>x</b>", "'=quoted"]


def items_of(tmp_path, content, **options):
    (tmp_path / "items.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return pb.Items.from_table(tmp_path / "items.csv", **options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_saved_variant_reads_as_the_clean_file(tmp_path, variant):
    items = items_of(tmp_path, VARIANTS[variant])
    assert items.ids == ("café", "b", "c", "d") and items.features.tolist() == FEATURES


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_ids_stay_text_in_typed_files(tmp_path, suffix):
    write_table(pd.DataFrame({"id": AWKWARD_IDS, "mass": np.arange(9.0)}), tmp_path / f"items{suffix}")
    assert pb.Items.from_table(tmp_path / f"items{suffix}").ids == tuple(AWKWARD_IDS)


def test_ids_stay_text_in_csv(tmp_path):
    assert items_of(tmp_path, "\n".join(["id", *AWKWARD_IDS])).ids == tuple(AWKWARD_IDS)


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Screen of May"], [], ["id", "purity"], [7, 0.85], [8, 0.5]):
        book.active.append(row)
    for place, shown_as in {"A4": "000", "B4": "0%", "B5": "0.0%"}.items():
        book.active[place].number_format = shown_as
    book.save(tmp_path / "items.xlsx")
    items = pb.Items.from_table(tmp_path / "items.xlsx")
    assert items.ids == ("007", "8") and items.features.tolist() == [[85], [50]]


@given(st.text("'=+-@a \t"))
def test_guarding_a_cell_loses_nothing(text):
    assert unguarded(guarded(text)) == text and not guarded(text).startswith(tuple("=+-@\t"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,mass\n", "no items"),
        ("id,mass\na,1\na,2\n", "'a' is in both row 2 and row 3"),
        ("id,mass\na,1\n,2\n", "row 3: there is no id"),
        ("id,mass\na,1\nb,heavy\nc,3\n", "'heavy' in row 3, column 'mass'"),
        ('id,mass\na,"1,234"\nb,2\n', "decimal or a number of thousands"),
        ("id,mass\na,1\nb,1,5\nc,2\nd,3\n", "column with no header"),
        ("a,1,2\nb,3,4\n", "no header"),
        ('id,mass\n"a,1\nb,2\nc,3\n', "quotation mark"),
        (b"\x00\x01\x02\xff" * 40, "not text"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(pb.InvalidInputError, match=message):
        items_of(tmp_path, content)


def test_later_items_land_in_the_same_space_after_saving_the_encoding(tmp_path):
    pb.save(items_of(tmp_path, CLEAN).encoding, tmp_path / "encoding")
    later = items_of(tmp_path, "ID,Solvent,Mass\ne,dmso,\nf,toluene,2\n", like=pb.load(tmp_path / "encoding"))
    assert later.features.tolist() == [[np.mean(FEATURES, axis=0)[0], 1, 0], [2, 0, 0]]


def test_smiles_become_descriptors(tmp_path):
    items = items_of(tmp_path, "id,smiles\na,CCO\nb,OCC\nc,c1ccccc1\n")
    assert items.dimension > 5 and "SMILES" in items.encoding.describe()["smiles"]
    np.testing.assert_allclose(items.features[0], items.features[1])
    with pytest.raises(pb.InvalidInputError, match="row 3"):
        items_of(tmp_path, "id,smiles\na,CCO\nb,C1CC\nc,CCN\n")


def test_without_rdkit_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(pb.MissingExtraError, match=r"\[chem\]"):
        items_of(tmp_path, "id,smiles\na,CCO\nb,CCN\n")
