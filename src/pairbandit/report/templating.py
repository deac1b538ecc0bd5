"""The templates and the files that the report and the app share."""

from pathlib import Path

import jinja2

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


TEMPLATES = environment()
