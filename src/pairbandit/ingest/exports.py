"""Choosing which blocks of an instrument's export to record, and for which readouts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pairbandit import _checks
from pairbandit._text import counted, first_few, nearest_hint
from pairbandit._warnings import warn
from pairbandit.errors import InvalidInputError, Read, SeveralBlocksError
from pairbandit.ingest.headers import split_header, stem
from pairbandit.ingest.not_detected import ND_WORDS
from pairbandit.searchspace.space import Space
from pairbandit.tables.cells import Cell, as_text
from pairbandit.tables.exports.block import Block, is_flag, is_overflow
from pairbandit.tables.exports.search import Found
from pairbandit.tables.layout import folded
from pairbandit.tables.numbers import count_numbers, read_numbers
from pairbandit.tables.sheet import Sheet

#: A block's number, or one for each of some readouts, by name.
BlockChoice = int | Mapping[str, int] | None


class Earlier(NamedTuple):
    """A remembered choice: in an export of this `layout`, the block of this `number` held this `readout`."""

    layout: list[str]
    readout: str
    number: int


class Chosen(NamedTuple):
    """The blocks of an export that are to be recorded.

    Attributes:
        numbers: The block's number, from 1, for each readout by name.
        among: All the export's blocks.
        how: "asked" if the user chose, "remembered" if an earlier choice was used, and "evident" otherwise.
        layout: What a later export is recognised by, as in `Found.layout`.
    """

    numbers: dict[str, int]
    among: list[Read]
    how: str
    layout: list[str]


def choose_blocks(
    found: Found, space: Space, block: BlockChoice, column: str | None, earlier: Sequence[Earlier]
) -> Chosen:
    """Choose a block for each readout.

    The first of these that applies decides: the user's choice, headers that name readouts, an earlier choice for the
    same layout, or there being only one block.

    Args:
        found: The export's blocks.
        space: The campaign's search space.
        block: The user's choice, if any.
        column: Names the readout that a block holds, or the header of the first readout's block.
        earlier: The choices that the campaign remembers, oldest first.

    Raises:
        SeveralBlocksError: If none of these settles it.
    """
    name, readouts = found.blocks[0].sheet.name, [space.readouts[index].name for index in space.learned]
    among = [
        Read(number, title, own.readings) for number, (title, own) in enumerate(zip(found.titles, found.blocks), 1)
    ]
    meant = _named(readouts, column) if column else None
    headed = {readout: number for readout in readouts if (number := _headed(found.blocks, readout))}
    if column and not meant and block is None and any(own.is_list for own in found.blocks):
        if not (number := _headed(found.blocks, column)):
            names = [own.name for own in found.blocks]
            raise InvalidInputError(
                f"{name} has no single column {column!r}{nearest_hint(column, names)} of readings; "
                f"it has {first_few(names, 8, ', ')}",
                argument="reward_column",
            )
        headed = {readout: own for readout, own in headed.items() if own != number} | {readouts[0]: number}
    by_block = {own.number: own.readout for own in earlier if own.layout == found.layout and own.readout in readouts}
    remembered = {readout: number for number, readout in by_block.items() if meant in (None, readout)}

    def readout_of(number: int) -> str:
        if named := meant or _named(readouts, found.blocks[number - 1].name):
            return named
        if len(readouts) == 1:
            return readouts[0]
        raise InvalidInputError(
            f"a block of {name} holds one readout; say which: {', '.join(readouts)}", "reward_column"
        )

    if isinstance(block, Mapping) and block:
        numbers, how = {_required(readouts, own): _checked(number, among) for own, number in block.items()}, "asked"
    elif block is not None:
        numbers, how = {readout_of(_checked(block, among)): _checked(block, among)}, "asked"
    elif headed and meant in (None, *headed):
        numbers, how = headed, "evident"
    elif remembered:
        numbers, how = remembered, "remembered"
    elif len(among) == 1 and (found.blocks[0].fault or not found.doubt):
        numbers, how = {readout_of(1): 1}, "evident"
        if found.blocks[0].is_list and found.blocks[0].name and not meant:
            warn(f"{name} has no column {readout_of(1)!r}, so {found.blocks[0].name!r} was taken for it")
    else:
        cause = f"has a block of readings, but {found.doubt}" if found.doubt else f"has {len(among)} blocks of readings"
        error = SeveralBlocksError(f"{name} {cause}; nothing was recorded. Choose the block to read", "block")
        error.blocks = among
        raise error
    if len(set(numbers.values())) < len(numbers):
        raise InvalidInputError("one block cannot hold two readouts; give each its own", argument="block")
    return Chosen(numbers, among, how, found.layout)


def joined_blocks(found: Found, chosen: Chosen, space: Space) -> tuple[Sheet, dict[int, int]]:
    """Join the chosen blocks into one list of wells.

    Also return each readout's column in it, by the readout's index.
    """
    names = [readout.name for readout in space.readouts]
    blocks = {names.index(readout): found.blocks[number - 1] for readout, number in chosen.numbers.items()}
    for block in blocks.values():
        if block.fault:
            raise InvalidInputError(block.fault)
    for remark in dict.fromkeys(remark for block in blocks.values() for remark in block.remarks):
        warn(remark)
    cells = {index: _without_flags(block) for index, block in blocks.items()}
    first = next(iter(blocks.values()))
    if first.is_list and all(block.sheet is first.sheet for block in blocks.values()):
        places = {index: block.column for index, block in blocks.items()}
        columns = dict(enumerate(first.sheet.columns)) | {places[index]: own for index, own in cells.items()}
        return replace(first.sheet, columns=list(columns.values())), places
    # A well that a list names twice keeps both rows, to be refused if they differ.
    keys = {index: _numbered(block.wells) for index, block in blocks.items()}
    rows = {key: number for index, own in keys.items() for key, number in zip(own, blocks[index].sheet.row_numbers)}
    header, table = ["well"], list[Sequence[Cell]]([[well for well, _ in rows]])
    for index, block in blocks.items():
        by_well, unit = dict(zip(keys[index], cells[index])), split_header(block.name)[1]
        header.append(f"{split_header(names[index])[0]} ({unit})" if unit else names[index])
        table.append([by_well.get(key, "") for key in rows])
    sheet = replace(first.sheet, header=header, columns=table, row_numbers=list(rows.values()))
    return sheet, {index: column for column, index in enumerate(blocks, 1)}


def _without_flags(block: Block) -> list[Cell]:
    """Return a block's cells with the instrument's flags replaced, and warn of them.

    An overflow becomes a limit above the highest reading, and any other flag becomes an empty cell.
    """
    wells, cells = block.wells, list(block.cells)
    flagged = [
        row for row, cell in enumerate(cells) if is_flag(cell) and folded(str(cell)) not in (*ND_WORDS, "pending")
    ]
    numbers = [row for row, cell in enumerate(cells) if count_numbers([cell])] if flagged else []
    over = [row for row in flagged if is_overflow(cells[row]) and numbers]
    highest = ""
    if over:
        values = read_numbers(block.sheet.with_rows(numbers), [block.column], unit=None).values[:, 0]
        highest = as_text(cells[numbers[int(np.argmax(values))]])
    for rows, text, meaning in (
        (over, f">{highest}", f"overflowed, taken as above the highest reading, {highest}"),
        ([row for row in flagged if row not in over], "", "with a word in place of a reading, left without a result"),
    ):
        if rows:
            places = first_few([f"{cells[row]} in {wells[row]}" for row in rows], 5, ", ")
            warn(f"{block.sheet.name}: {counted(len(rows), 'well')} {meaning}: {places}")
        for row in rows:
            cells[row] = text
    return cells


def _numbered(wells: Sequence[str]) -> list[tuple[str, int]]:
    """Pair each well with how many times it has come so far, so that repeats have distinct keys."""
    seen, keys = Counter[str](), []
    for well in wells:
        seen[well] += 1
        keys.append((well, seen[well]))
    return keys


def _named(names: Sequence[str], wanted: str) -> str | None:
    """Return the one name that matches `wanted` in any letter case or, failing that, apart from a unit; or None."""
    for form in (folded, stem):
        if matches := [name for name in names if form(name) == form(wanted)]:
            return matches[0] if len(matches) == 1 else None
    return None


def _headed(blocks: Sequence[Block], wanted: str) -> int | None:
    """Return the number of the one block that has this name, or None."""
    names = [block.name for block in blocks]
    return names.index(name) + 1 if (name := _named(names, wanted)) else None


def _required(readouts: Sequence[str], wanted: str) -> str:
    if (name := _named(readouts, str(wanted))) is None:
        raise InvalidInputError(
            f"no measured readout is named {wanted!r}; they are {', '.join(readouts)}", argument="block"
        )
    return name


def _checked(number: object, among: Sequence[Read]) -> int:
    if (whole := _checks.whole_number("block", number)) > len(among):
        error = SeveralBlocksError(f"there is no block {number}; choose one of these", "block")
        error.blocks = among
        raise error
    return whole
