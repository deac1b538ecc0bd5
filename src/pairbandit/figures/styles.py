"""Each policy's colour, dash and marker, which are the same in every figure and differ in grey too."""

import zlib
from collections.abc import Mapping
from typing import Any

#: Okabe and Ito's colours, and two of Tol's. Each goes with its own marker.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#888888", "#56B4E9", "#882255")
MARKERS = "os^DvPX<*"
_DASHES = ("-", "--", "-.", ":", (0, (8, 1.5)), (0, (5, 1, 1, 1, 1, 1)), (0, (2, 2)))
_STYLES = len(_COLOURS) * len(_DASHES)
#: The built-in policies' styles are numbered in this order, so those that are often compared differ in colour.
_POLICIES = (
    "oful", "ro-ucb", "estr-os", "estr-bm", "low-rank-ucb", "low-rank-ts", "uniform", "low-estr", "lpa-estr",
    "ofuglb", "ofulog+", "ofuglb-e", "unimodal-ts", "kernel-ucb", "e-falb", "recommender", "rank1elim", "rank1elim-kl",
    "item-ts", "item-linucb", "popularity", "isse", "bandit-pca", "lpa-etc", "rage", "linear-ts", "top-two",
)  # fmt: skip
Style = Mapping[str, Any]


def numbered_style(number: int) -> Style:
    place = number % len(_COLOURS)
    return {"color": _COLOURS[place], "marker": MARKERS[place], "linestyle": _DASHES[number % len(_DASHES)]}


def styles_of(names: Mapping[str, str]) -> dict[str, Style]:
    """Give each label a style, from the name of its policy, such as "oful" or "module:Class".

    A style depends on the name alone, unless another label here has it already. The later label then gets the next
    style whose colour is unused, or failing that the next that is free.
    """
    numbers: dict[str, int] = {}
    wished = {
        label: _POLICIES.index(name) if name in _POLICIES else zlib.crc32(name.encode()) % _STYLES
        for label, name in names.items()
    }
    for label in sorted(wished, key=lambda label: names[label] not in _POLICIES):
        if wished[label] not in numbers.values():
            numbers[label] = wished[label]
    for label in (label for label in wished if label not in numbers):
        later = [(wished[label] + step) % _STYLES for step in range(1, _STYLES + 1)]
        colours = {number % len(_COLOURS) for number in numbers.values()}
        numbers[label] = min(later, key=lambda own: (own % len(_COLOURS) in colours, [*numbers.values()].count(own)))
    return {label: numbered_style(numbers[label]) for label in names}
