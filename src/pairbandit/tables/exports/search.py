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
#: Numbers that are no block raise a doubt if there are this many, in stretches at least this long.
_MANY_STRAYS, _STRAY_STRETCH = 20, 4
_LONGEST_CAPTION = 60
_DATE_OR_TIME = re.compile(r"\d+[-./]\w+[-./]\d+|\d+:\d\d(?::\d\d)?(?: ?[AP]M)?|\d{6,}")


class Found(NamedTuple):
    """The blocks that hold readings, in the file's order.

    Attributes:
        titles: One for each block.
        has_map: Whether there is a grid with no reading in it.
        doubt: Why even a lone block should not be read unasked, if there is such a reason.
    """

    blocks: list[Block]
    titles: list[str]
    has_map: bool = False
    doubt: str | None = None

    @property
    def layout(self) -> list[str]:
        """What another export by the same method would share: the titles, without dates and barcodes."""
        return [_DATE_OR_TIME.sub("", title) for title in self.titles]


class _Search(NamedTuple):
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
    """Every read of a plate in a file: grids with or without labels, upright or on their side, and lists of wells."""
    searches = {title: _best_search(pages.name, cells, expected) for title, cells in pages.by_title.items()}
    found = [(title, block) for title, own in searches.items() for block in own.blocks]
    blocks, doubt = [block for _, block in found], None
    if len(blocks) == 1:
        cells = blocks[0].cells
        if sum(own.strays for own in searches.values()) >= max(_MANY_STRAYS, len(cells) / 2):
            doubt = "it also has many numbers whose wells cannot be told"
        elif sum(is_flag(cell) and not is_overflow(cell) for cell in cells) > max(sum(map(is_reading, cells)), 3):
            doubt = "most of its wells hold words"
    return Found(blocks, _titles(found), any(own.maps for own in searches.values()), doubt)


def _best_search(name: str, cells: Cells, expected: Expected) -> _Search:
    """By the separator that gives the most wells. Spaces are the last resort, as they hide empty cells."""
    best = _search(Page(name, cells), expected)
    for split in other_splits(cells):
        if split.separator != " " or not (best.blocks or best.maps):
            best = max(best, _search(Page(name, split), expected), key=lambda own: (own.wells, own.maps))
    return best


def _search(page: Page, expected: Expected) -> _Search:
    """The plainest layouts are taken first, so that their cells cannot pass for parts of a vaguer one."""
    lists = take_lists(page, expected, headed=True)
    grids = take_grids(page, expected) + take_grids(page.turned(), expected)
    lists += take_lists(page, expected, headed=False) + take_lists(page.turned(), expected, headed=False)
    grids += take_bare_grids(page, expected)
    read = [block for block in grids if holds_readings(block.cells)]
    stretches = (
        len(list(own))
        for row in range(page.height)
        for is_read, own in groupby(map(is_reading, page.row(row)))
        if is_read
    )
    strays = sum(length for length in stretches if length >= _STRAY_STRETCH)
    return _Search(sorted(lists + read, key=lambda block: block.place), len(grids) - len(read), strays)


def _titles(found: Sequence[tuple[str, Block]]) -> list[str]:
    """From each one's sheet, the line above it, and its own labels. Alike ones also get a line in which they differ."""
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
