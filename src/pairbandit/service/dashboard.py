"""The dashboard: one page in the report's look, which needs no other file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlencode

from sqlalchemy import Connection

from pairbandit._version import VERSION
from pairbandit.events.activity import Course, course_of, item_figures, newest_items
from pairbandit.events.allocation import allocations_in
from pairbandit.events.clock import moment
from pairbandit.events.status import status_of
from pairbandit.events.windows import END, Window, in_words
from pairbandit.report.charts import ACCENT, GREY, SECOND, Chart, Spec, axis, literal
from pairbandit.report.templating import environment, inlined_scripts, inlined_styles
from pairbandit.service.messages import Estimate, Status

_COLOURS = (ACCENT, SECOND, "#4f5bd5", "#b8308f", "#7a8a12", "#1b8fc4", "#8a5a3c", "#16222c", "#d4a017", GREY)
_WINDOWS = {"1h": "Hour", "24h": "Day", "7d": "Week", "30d": "30 days", None: "All"}
_LISTED = 10
#: The learner counts as behind if it has results to learn, and its last snapshot is older than this many seconds.
_STALE = 60


def dashboard_page(connection: Connection, window: Window, query: Mapping[str, str | None]) -> str:
    """Render the dashboard for a window of time. `query` has the request's `since`, `until` and `over`."""
    now, status = moment(connection).time, Status(**status_of(connection, window, query["over"]))
    course, skips = course_of(connection, window, now), allocations_in(connection).serving.skips
    names = list(dict.fromkeys([*status.variants, *course.decisions]))
    colours = {name: _COLOURS[place % len(_COLOURS)] for place, name in enumerate(names)}
    figures = item_figures(connection, window)
    return _PAGE.render(
        status=status,
        colours=colours,
        period=_period_in_words(window, now),
        windows=[
            (label, _link(since=since, over=query["over"]), (since, None) == (query["since"], query["until"]))
            for since, label in _WINDOWS.items()
        ],
        step=_duration(course.step),
        charts=_charts(course, colours, skips) if course.decisions else None,
        figures=figures,
        leaders=[name for name, _ in figures.shown.most_common(_LISTED)],
        newest=newest_items(connection, window.until, _LISTED),
        skips=skips,
        is_behind=status.backlog > 0 and (status.snapshot_age or 0) > _STALE,
        styles=inlined_styles(),
        scripts=inlined_scripts(),
        version=VERSION,
    )


def _charts(course: Course, colours: Mapping[str, str], skips: Sequence[Window]) -> list[Chart]:
    """Chart the reward, the traffic and the late rewards. Stretches that the models leave out are shaded."""
    times, end = list(map(in_words, course.starts)), course.starts[-1] + course.step
    shaded = [
        {"type": "rect", "x0": in_words(skip.since), "x1": in_words(min(skip.until, end)), "yref": "paper", "y0": 0,
         "y1": 1, "fillcolor": GREY, "opacity": 0.25, "line": {"width": 0}}
        for skip in skips
        if skip.until > course.starts[0] and skip.since < end
    ]  # fmt: skip

    def chart(label: str, data: list[Spec], height: int, y_axis: Spec, **layout: object) -> Chart:
        limits = [in_words(time - course.step / 2) for time in (course.starts[0], end)]
        x_axis = axis("Time (UTC)", type="date", range=limits, showgrid=False, hoverformat="%Y-%m-%d %H:%M:%S")
        return Chart(label, data, {"height": height, "shapes": shaded, "xaxis": x_axis, "yaxis": y_axis, **layout})

    def line(name: str, values: Sequence[float | None], colour: str) -> Spec:
        look = {"mode": "lines+markers", "line": {"color": colour}, "marker": {"size": 4}}
        return {"name": literal(name), "x": times, "y": values, **look}

    rewards = [line(name, course.mean_rewards(name), colours[name]) for name in colours]
    traffic: list[Spec] = [
        {"type": "bar", "name": literal(name), "x": times, "marker": {"color": colours[name]},
         "y": [course.decisions[name][start] for start in course.starts]}
        for name in colours
    ]  # fmt: skip
    late = [line("late", course.late_shares(), SECOND)]
    return [
        chart("Reward over time", rewards, 340, axis("Mean reward of an item", rangemode="tozero"), showlegend=True),
        chart(
            "Traffic", traffic, 280, axis(f"Decisions in {_duration(course.step)}"), barmode="stack", showlegend=False
        ),
        chart("Rewards that came too late", late, 280, axis("Share", rangemode="nonnegative", tickformat=".1~%")),
    ]


def _link(**query: str | None) -> str:
    return "?" + urlencode({name: value for name, value in query.items() if value})


def _period_in_words(window: Window, now: float) -> str:
    end = in_words(now if window.until == END else window.until)
    return f"From {in_words(window.since)} to {end} UTC" if window.since else f"The whole log, up to {end} UTC"


def _duration(seconds: float) -> str:
    unit, size = next((own for own in (("d", 86_400), ("h", 3600), ("min", 60)) if seconds >= own[1]), ("s", 1))
    return f"{seconds / size:.0f}\N{NO-BREAK SPACE}{unit}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _verdict(difference: Estimate | None) -> str:
    """Say whether a variant earns more or less than the one that it is compared with, or whether that is still open."""
    if difference is None or difference.low is None or difference.high is None:
        return "open"
    return "better" if difference.low > 0 else "worse" if difference.high < 0 else "open"


_TEMPLATES = environment(Path(__file__).parent / "templates")
_TEMPLATES.filters |= {"duration": _duration, "number": _number, "verdict": _verdict, "time": in_words}
_PAGE = _TEMPLATES.get_template("dashboard.html")
