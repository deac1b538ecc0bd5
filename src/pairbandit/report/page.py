"""The report: every section in one HTML file that needs no network."""

import base64
from collections.abc import Mapping
from datetime import date

from markupsafe import Markup

from pairbandit._version import VERSION
from pairbandit.report.sections import Sections
from pairbandit.report.templating import STATIC, TEMPLATES
from pairbandit.report.words import question_in_words


def report_page(sections: Sections, status: Mapping[str, object], name: str) -> str:
    """Render the report. `status` is `Campaign.status()`, and `name` is the campaign's file name without its suffix."""
    state, body = sections.state, Markup("\n").join(sections.in_order())
    styles = (STATIC / "views.css").read_text("utf-8")
    scripts = ["vendor/plotly-cartesian.min.js", "charts.js"] if has_charts(body) else []
    return TEMPLATES.get_template("report.html").render(
        name=name,
        question=question_in_words(state.space, state.question),
        space=state.space,
        status=status,
        body=body,
        styles=Markup(styles.replace("vendor/inter.woff2", _inlined("vendor/inter.woff2", "font/woff2"))),
        scripts=[_inlined(script, "text/javascript") for script in scripts],
        today=date.today(),
        version=VERSION,
    )


def has_charts(body: Markup) -> bool:
    return '<figure class="chart' in body


def _inlined(name: str, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode((STATIC / name).read_bytes()).decode()}"
