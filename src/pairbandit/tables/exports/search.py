"""Searching every sheet of an export for blocks, and giving each a title that tells it from the others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pairbandit.tables.cells import Cells
from pairbandit.tables.delimited import other_splits
from pairbandit.tables.exports.block import Block, holds_readings, is_flag, is_overflow, is_reading
from pairbandit.tables.exports.grids import take_grids
from pairbandit.tables.exports.lists import take_lists
from pairbandit.tables.exports.page import Expected, Page
from pairbandit.tables.exports.unlabelled import take_bare_grids
from pairbandit.tables.sheet import Pages

#: A larger file is not searched. A time course of 1,000 reads of 1,536 wells is smaller.
MAX_EXPORT_CELLS = 2_000_000
#: Strays are numbers outside every block, in stretches of a row at least `_STRAY_STRETCH` long.
#: `_MANY_STRAYS` of them suggest that a block was missed.
_MANY_STRAYS, _STRAY_STRETCH = 20, 4
_LONGEST_CAPTION = 60
_DATE_OR_TIME = re.compile(r"\d+[-./]\w+[-./]\d+|\d+:\d\d(?::\d\d)?(?: ?[AP]M)?|\d{6,}")


class Found(NamedTuple):
    """The blocks that hold readings, in the file's order.

    Attributes:
        titles: One for each block.
        has_map: Whether there is a grid with no reading in it, such as a plate map of names.
        doubt: Why the user must confirm the choice although there is only one block, or None.
    """

    blocks: list[Block]
    titles: list[str]
    has_map: bool = False
    doubt: str | None = None

    @property
    def layout(self) -> list[str]:
        """The titles without dates and barcodes, by which a later export of the same method is recognised."""
        return [_DATE_OR_TIME.sub("", title) for title in self.titles]


class _Search(NamedTuple):
    """What one search of a page found: its blocks, and its counts of plate maps and of stray numbers."""

    blocks: list[Block]
    maps: int
    strays: int

    @property
    def wells(self) -> int:
        return sum(len(block.sheet) for block in self.blocks)


def is_searchable(pages: Pages) -> bool:
    sizes = (len(cells.rows) * max(map(len, cells.rows), default=0) for cells in pages.by_title.values())
    return sum(sizes) <= MAX_EXPORT_CELLS


def find_blocks(pages: Pages, expected: Expected) -> Found:
    """Find every read of a plate in a file: lists of wells, and grids with or without labels, upright or transposed."""
    searches = {title: _best_search(pages.name, cells, expected) for title, cells in pages.by_title.items()}
    found = [(title, block) for title, search in searches.items() for block in search.blocks]
    blocks, strays = [block for _, block in found], sum(search.strays for search in searches.values())
    doubt = _reason_to_ask(blocks[0], strays) if len(blocks) == 1 else None
    return Found(blocks, _titles(found), any(search.maps for search in searches.values()), doubt)


def _reason_to_ask(block: Block, strays: int) -> str | None:
    """Say why a file's only block might not be its results, or return None."""
    if strays >= max(_MANY_STRAYS, len(block.cells) / 2):
        return "it also has many numbers whose wells cannot be told"
    words = sum(is_flag(cell) and not is_overflow(cell) for cell in block.cells)
    if words > max(sum(map(is_reading, block.cells)), 3):
        return "most of its wells hold words"
    return None


def _best_search(name: str, cells: Cells, expected: Expected) -> _Search:
    """Search with each possible separator, and keep the search that finds the most wells.

    Spaces are the last resort, as they hide empty cells.
    """
    best = _search(Page(name, cells), expected)
    for split in other_splits(cells):
        if split.separator != " " or not (best.blocks or best.maps):
            best = max(best, _search(Page(name, split), expected), key=lambda found: (found.wells, found.maps))
    return best


def _search(page: Page, expected: Expected) -> _Search:
    """Take each layout from the page, the plainest first, so that its cells cannot pass for part of a vaguer one."""
    lists = take_lists(page, expected, headed=True)
    grids = take_grids(page, expected) + take_grids(page.turned(), expected)
    lists += take_lists(page, expected, headed=False) + take_lists(page.turned(), expected, headed=False)
    grids += take_bare_grids(page, expected)
    read = [block for block in grids if holds_readings(block.cells)]
    blocks = sorted(lists + read, key=lambda block: block.place)
    return _Search(blocks, maps=len(grids) - len(read), strays=_count_strays(page))


def _count_strays(page: Page) -> int:
    """Count the readings that are left on the page in long stretches of a row."""
    lengths = (
        len(list(stretch))
        for row in range(page.height)
        for is_read, stretch in groupby(map(is_reading, page.row(row)))
        if is_read
    )
    return sum(length for length in lengths if length >= _STRAY_STRETCH)


def _titles(found: Sequence[tuple[str, Block]]) -> list[str]:
    """Title each block from its sheet, the line above it, and its own name and label.

    Blocks that would share a title also get the nearest line above them in which they differ.
    """
    has_sheets = len({sheet for sheet, _ in found}) > 1
    parts = [[sheet * has_sheets, *block.captions[:1], block.name.strip("<> "), block.label] for sheet, block in found]
    alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for place, own in enumerate(parts):
        alike[tuple(own)].append(place)
    for places in alike.values():
        for lines in zip(*(found[place][1].captions for place in places)):
            if len(set(lines)) > 1:
                for place, line in zip(places, lines):
                    parts[place].append(line)
                break
    return [", ".join(dict.fromkeys(part[:_LONGEST_CAPTION] for part in own if part)) for own in parts]
