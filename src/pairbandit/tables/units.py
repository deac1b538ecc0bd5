"""The units that people type beside numbers, as in '20 °C', '30min' and '$5'."""

import re
import unicodedata

_PREFIXES = {"k": 1e3, "": 1.0, "c": 1e-2, "m": 1e-3, "μ": 1e-6, "u": 1e-6, "n": 1e-9, "p": 1e-12}
#: Each unit that can be converted: what it measures, and its size.
_SIZES = {
    **{prefix + base: (base, size) for base in ("M", "g", "L", "m", "mol", "Pa") for prefix, size in _PREFIXES.items()},
    **{unit: ("s", size) for unit, size in {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400}.items()},
    "week": ("s", 604800),
}
del _SIZES["pm"]  # more often the afternoon
_SPELLINGS = {
    "s": "sec secs second seconds", "min": "mins minute minutes", "h": "hr hrs hour hours", "d": "day days",
    "week": "weeks wk", "month": "months", "year": "years yr yrs", "C": "°c oc degc celsius", "F": "°f degf",
    "eq": "equiv equivs equivalent equivalents", "L": "l", "mL": "ml", "μL": "μl ul", "M": "mol/l",
}  # fmt: skip
_USUAL = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_OTHERS = ("K", "°", "%", "mol%", "wt%", "vol%", "bar", "mbar", "atm", "psi", "rpm", "ppm", "V", "mV", "mA", "W", "Da",
           "kDa", "g/mol", "mg/mL", "Hz", "Å", "$", "€", "£", "¥")  # fmt: skip
_KNOWN = frozenset([*_SIZES, *_SPELLINGS, *_OTHERS])
_AFTER = re.compile(r"(?P<number>.*?\d)(?P<gap>\s*)(?P<unit>(?:[^\W\d_]|[°%$€£¥])(?:[^\W\d_]|[°%/.\s])*)")
_BEFORE = re.compile(r"(?P<sign>[-+]?)(?P<unit>[$€£¥])\s*(?P<number>.+)")


def usual_spelling(unit: str) -> str:
    compact = "".join(unicodedata.normalize("NFKC", unit).split()).removesuffix(".")
    return compact if compact in _KNOWN else _USUAL.get(compact.lower(), compact)


def is_known_unit(unit: str) -> bool:
    return usual_spelling(unit) in _KNOWN


def split_unit(text: str) -> tuple[str, str]:
    """Split text into its number and its unit, which may be ''. An unknown unit needs a space, as '3a' is a label."""
    if match := _BEFORE.fullmatch(text):
        return match["sign"] + match["number"], match["unit"]
    match = _AFTER.fullmatch(text)
    if match and is_known_unit(match["unit"]):
        return match["number"], usual_spelling(match["unit"])
    if match and match["gap"] and len(match["unit"].split()) == 1:
        return match["number"], match["unit"].removesuffix("s")
    return text, ""


def conversion(unit: str, wanted: str) -> float | None:
    """Return how many of the `wanted` unit make one `unit`, or None if that is not known."""
    if unit == wanted:
        return 1.0
    if unit in _SIZES and wanted in _SIZES and _SIZES[unit][0] == _SIZES[wanted][0]:
        return _SIZES[unit][1] / _SIZES[wanted][1]
    return None
