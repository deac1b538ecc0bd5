"""A figure whose PDF a journal will take. Importing this loads Matplotlib."""

from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure


class PublishableFigure(Figure):
    """A figure that embeds TrueType fonts in its PDF, where Matplotlib's default is Type 3. A PNG has 300 dpi."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42, "savefig.dpi": 300}):
            super().savefig(*arguments, **options)
