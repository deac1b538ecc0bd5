"""What it costs to refuse a table that is just past the limit of cells."""

import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import in_fresh_process, run_parts, target

import numpy as np
import openpyxl
import pandas as pd

import pairbandit as pb
from pairbandit.tables.cells import MAX_CELLS

COLUMNS = 50
ROWS = MAX_CELLS // COLUMNS + 10_000
HEADER = ["id", *(f"x{column}" for column in range(1, COLUMNS))]


def write_csv(path: Path, cell: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(HEADER) + "\n")
        file.writelines(f"{row}{f',{cell}' * (COLUMNS - 1)}\n" for row in range(ROWS))


def write_xlsx(path: Path) -> None:
    """As markup, since openpyxl would take many minutes. The sheet does not state its size."""
    blank, sheet_name = path.with_name("blank.xlsx"), "xl/worksheets/sheet1.xml"
    openpyxl.Workbook().save(blank)
    letters = map(openpyxl.utils.get_column_letter, range(1, COLUMNS + 1))
    row = '<row r="#">' + "".join(f'<c r="{letter}#"><v>1.5</v></c>' for letter in letters) + "</row>"
    with zipfile.ZipFile(blank) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name in set(source.namelist()) - {sheet_name}:
            book.writestr(name, source.read(name))
        with book.open(sheet_name, "w", force_zip64=True) as sheet:
            sheet.write(b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>')
            for number in range(1, ROWS + 1):
                sheet.write(row.replace("#", str(number)).encode())
            sheet.write(b"</sheetData></worksheet>")


def write_parquet(path: Path) -> None:
    pd.DataFrame(np.random.default_rng(0).random((ROWS, COLUMNS)), columns=HEADER).to_parquet(path)


def seconds_to_refuse(path: Path) -> float:
    started = time.perf_counter()
    try:
        pb.Items.from_table(path)
    except pb.TooLargeError as error:
        if "cells" in str(error):
            return time.perf_counter() - started
    raise AssertionError(f"{path} was not refused for its cells")


def refusal() -> None:
    writers: dict[str, Callable[[Path], None]] = {
        "short.csv": partial(write_csv, cell="1"),
        "quoted.csv": partial(write_csv, cell='"1,2345"'),
        "table.xlsx": write_xlsx,
        "table.parquet": write_parquet,
    }
    for name, write in writers.items():
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder) / name)
            label = f"{name}, {ROWS * COLUMNS:,} cells in {path.stat().st_size / 1e6:.0f} MB"
            taken, peak = in_fresh_process(seconds_to_refuse, path)
        target(f"seconds to refuse {label}", taken, most=5)
        target(f"peak MB to refuse {label}", peak, most=1000)


if __name__ == "__main__":
    run_parts(refusal)
