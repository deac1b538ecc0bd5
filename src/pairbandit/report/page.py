"""The report: every section in one HTML file that needs no network."""

from collections.abc import Mapping
from datetime import date

from markupsafe import Markup

from pairbandit._version import VERSION
from pairbandit.report.sections import Sections
from pairbandit.report.templating import TEMPLATES, inlined_scripts, inlined_styles
from pairbandit.report.words import question_in_words


def report_page(sections: Sections, status: Mapping[str, object], name: str) -> str:
    """Render the report. `status` is `Campaign.status()`, and `name` is the campaign's file name without its suffix."""
    state, body = sections.state, Markup("\n").join(sections.in_order())
    return TEMPLATES.get_template("report.html").render(
        name=name,
        question=question_in_words(state.space, state.question),
        space=state.space,
        status=status,
        body=body,
        styles=inlined_styles(),
        scripts=inlined_scripts() if has_charts(body) else [],
        today=date.today(),
        version=VERSION,
    )


def has_charts(body: Markup) -> bool:
    return '<figure class="chart' in body
