"""Whatever an export's layout, the outcome is the right wells or a refusal, and never anything else."""

import pytest
from export_layouts import Export

from pairbandit.tables.cells import Cells, cell_of
from pairbandit.tables.exports.page import Expected
from pairbandit.tables.exports.search import find_blocks
from pairbandit.tables.numbers import value_of
from pairbandit.tables.sheet import Pages, read_pages


def outcome(seed, folder):
    """Whether every read was found, each as its own block; a block that is none of them fails the test."""
    export = Export(seed)
    if export.separator is None:  # a workbook's cells are typed
        pages = Pages(
            "book", {"": Cells([[float(c) if isinstance(c, int) else cell_of(c) for c in row] for row in export.rows])}
        )
    else:
        (path := folder / "export.txt").write_text(export.text(), "utf-8", newline="")
        pages = read_pages(path)
    found = find_blocks(pages, Expected(export.wells))
    usable = [block.readings for block in found.blocks if not block.fault]
    read = [{well: value_of(text.replace(",", ".")) for well, text in own.items()} for own in usable]
    case = f"seed {seed}: {export.forms} by {export.separator!r}"
    assert all(own in export.reads for own in read), case
    is_read_unasked = len(found.blocks) == len(read) == 1 and not found.doubt
    assert len(export.reads) == 1 or not is_read_unasked, case
    is_whole = len(read) == len(found.blocks) == len(export.reads) and not found.doubt
    assert is_whole or not export.is_plain, case
    return is_whole


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_random_layouts(first, tmp_path):
    assert sum(outcome(seed, tmp_path) for seed in range(first, first + 100)) >= 90
