"""The templates and the files that the report, the app and the dashboard share."""

import base64
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from pairbandit._text import counted
from pairbandit.report import words

STATIC = Path(__file__).parent / "static"


def environment(*more: Path) -> jinja2.Environment:
    """Return a Jinja environment for the report's templates and those in `more` folders. It escapes every value."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*more, Path(__file__).parent / "templates"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "counted": counted,
        "grouped": "{:,}".format,
        "chance": words.chance,
        "noun": words.noun,
        "side_noun": words.side_noun,
        "size_in_words": words.size_in_words,
        "levels_in_words": words.levels_in_words,
        "titled": words.titled,
        "in_a_row": words.in_a_row,
        "in_words": words.readout_in_words,
        "sentence": lambda text: text[:1].upper() + text[1:],
    }
    return templates


def inlined_styles() -> Markup:
    """Return the style sheet with its font inside it, for a page that needs no other file."""
    styles = (STATIC / "views.css").read_text("utf-8")
    return Markup(styles.replace("vendor/inter.woff2", _inlined("vendor/inter.woff2", "font/woff2")))


def inlined_scripts() -> list[Markup]:
    """Return the scripts that draw the charts, as data URLs."""
    return [_inlined(script, "text/javascript") for script in ("vendor/plotly-cartesian.min.js", "charts.js")]


@cache
def _inlined(name: str, kind: str) -> Markup:
    return Markup(f"data:{kind};base64,{base64.b64encode((STATIC / name).read_bytes()).decode()}")


TEMPLATES = environment()
