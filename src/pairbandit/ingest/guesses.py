"""Guessing which columns of a table of experiments are its factors, and which its results."""

import re
from collections.abc import Iterable
from itertools import compress
from typing import Any, NamedTuple

from pairbandit._text import first_few
from pairbandit._warnings import collected_warnings
from pairbandit.errors import InvalidInputError
from pairbandit.ingest.headers import stem
from pairbandit.searchspace.readouts import POTENCY
from pairbandit.tables.id_column import is_id_like, is_row_index
from pairbandit.tables.layout import folded
from pairbandit.tables.margins import without_margins
from pairbandit.tables.molecules import holds_smiles
from pairbandit.tables.numbers import is_number, is_result
from pairbandit.tables.sheet import Sheet, read_sheet
from pairbandit.tables.wells import well_name

#: Words in the header of a result, the most telling first.
_RESULT_WORDS = [
    re.compile(r"\b(?:yields?|ausbeute|rendement|reward|result|outcome)\b"),
    re.compile(rf"\b(?:conversion|ee|selectivity|activity|inhibition|response|purity|objective)\b|{POTENCY.pattern}"),
    re.compile(r"\bproduct\b"),
    re.compile(r"\b(?:signal|score|output|value|area)\b"),
]
#: Words in the header of a number that is set or known beforehand, or that only counts.
_SETTING_WORDS = re.compile(
    r"\b(?:entry|index|row|run|exp(?:eriment)?|plate|batch|year|date|temp(?:erature)?|t|time|conc(?:entration)?|eq"
    r"|equiv(?:alents?)?|loading|pressure|ph|dose|volume|amount|scale|mw|mass|weight|price|cost)\b"
)


#: Words in the header of something that is tested, and not chosen.
_TESTED_WORDS = re.compile("substrate|phile|compound|halide|amine|acid|alcohol|reactant|starting|target")
_PLATE_NAME = re.compile(r"(?i)(?:^|[\W_])plate(?![a-z])")


class Guess(NamedTuple):
    """The headers of the likely left factors, right factors and results, likeliest first.

    Any list may be empty. Without left factors, the table is taken to be of settings, with no sides.
    """

    left: list[str]
    right: list[str]
    results: list[str]


def headed_table(source: Any, sheet_name: str | None) -> Sheet:
    """Read a table's body before the user has said what its columns are. A table without a header is refused."""
    sheet = read_sheet(source, (), sheet_name)
    sheet.check_has_rows()
    check_has_header(sheet, range(len(sheet.header)))
    with collected_warnings([]):  # the same warnings are given later, when the table is read for its results
        return without_margins(sheet, 0)


def check_has_header(sheet: Sheet, columns: Iterable[int]) -> None:
    """Refuse a first row that is an experiment: it has a number, and a level that one of these columns has again."""
    for column in columns if any(map(is_number, sheet.header)) else ():
        if not is_number(title := sheet.header[column]) and title and title in sheet.columns[column]:
            raise InvalidInputError(
                f"{sheet.name} has no header, as {title!r} in its first row is also a value of that column; "
                "add a row above it that names each column"
            )


def described(sheet: Sheet) -> list[dict[str, str]]:
    """Summarise each column by its header, its number of distinct values, and some of them."""
    return [
        {"column": title, "values": f"{len(own):,}", "such as": first_few([text[:24] for text in own], 3, ", ")}
        for title, own in _distinct_texts(sheet).items()
    ]


def guessed_columns(sheet: Sheet) -> Guess:
    """Guess the factors and the results. A factor has few values, and tells apart rows that earlier ones do not."""
    texts, distinct = {title: sheet.texts(column) for column, title in enumerate(sheet.header)}, _distinct_texts(sheet)

    def combinations(*titles: str, filled: str | None = None) -> int:
        """Count the distinct rows of these columns, among those in which the column `filled` is not empty."""
        rows = zip(*(texts[title] for title in titles))
        return len(set(rows if filled is None else compress(rows, texts[filled])))

    measures = [
        title
        for title, own in distinct.items()
        if len(own) > 1 and sum(map(is_result, own[:200])) >= 0.8 * len(own[:200])
        if not is_id_like(title) and not _counts_rows(texts[title])
    ]
    results = list(dict.fromkeys(t for words in _RESULT_WORDS for t in measures if words.search(header_words(t))))
    varied = [title for title in measures if len(distinct[title]) > min(12, len(sheet) / 3)]
    is_measured = [*results, *(title for title in varied if not _SETTING_WORDS.search(header_words(title)))]
    candidates = [
        t
        for t, own in distinct.items()
        if t not in is_measured and 1 < len(own) <= len(sheet) / 2 and not _are_places(own)
    ]
    factors: list[str] = []
    for title in sorted(
        candidates, key=lambda t: (t in measures, holds_smiles(t, distinct[t]), folded(t).endswith(("id", "cas")))
    ):
        if combinations(*factors, title, filled=title) > combinations(*factors, filled=title):
            factors.append(title)
    if len(measures) > 2 and all(
        t in measures or len(own) == 1 or _counts_rows(texts[t]) for t, own in distinct.items()
    ):
        # A table of numbers alone is one of settings, each of which may be used only once.
        results = results or measures[-1:]
        return Guess([], [title for title in measures if title not in results], results)
    is_tested = any(_TESTED_WORDS.search(folded(title)) for title in factors)
    has_sides = len(factors) > 1 and (is_tested or (len(factors) == 2 and not set(factors) & set(measures)))
    if has_sides:
        factors.sort(
            key=lambda t: (
                not re.search("substrate|phile|compound|halide", folded(t)),
                not _TESTED_WORDS.search(folded(t)),
                -len(distinct[t]),
            )
        )
    else:
        factors.sort(key=sheet.header.index)
    if not results:  # then only a lone column of measurements that describes no factor is a good guess
        results = [t for t in is_measured if all(combinations(own, t) > combinations(own) for own in factors)]
        results = results if len(results) == 1 else []
    return Guess(factors[:has_sides], factors[has_sides:], results)


def header_words(title: str) -> str:
    """Return a header in lower case, without its unit, and with spaces between its words."""
    return stem(title).replace("_", " ")


def _are_places(texts: list[str]) -> bool:
    """Whether the texts name plates, or wells in several rows of a plate."""
    are_wells = len(texts) >= 24 and all(map(well_name, texts)) and len({text[0] for text in texts}) > 3
    return are_wells or 2 * sum(bool(_PLATE_NAME.search(text)) for text in texts) > len(texts)


def _counts_rows(texts: list[str]) -> bool:
    """Whether the texts are rising whole numbers that nearly fill their range, as the numbers of entries do."""
    if not all(map(str.isdecimal, texts)) or len(set(texts)) < len(texts):
        return False
    numbers = list(map(int, texts))
    return numbers == sorted(numbers) and numbers[-1] - numbers[0] < 1.2 * len(numbers)


def _distinct_texts(sheet: Sheet) -> dict[str, list[str]]:
    return {
        title: list(dict.fromkeys(filter(None, sheet.texts(column))))
        for column, title in enumerate(sheet.header)
        if not is_row_index(sheet, column)
    }
