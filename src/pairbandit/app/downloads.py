"""Building the files that the user downloads."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import pandas as pd
from fastapi import Response

from pairbandit.app.cache import CachedFindings
from pairbandit.app.folder import Folder
from pairbandit.campaign.campaign import Campaign
from pairbandit.planning.answer import Answer
from pairbandit.report.page import report_page
from pairbandit.tables.writing import write_table

TableFormat = Literal["csv", "xlsx"]


def download(name: str, content: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(content, media_type="application/octet-stream", headers={"Content-Disposition": disposition})


def written(folder: Folder, suffix: str, write: Callable[[Path], object]) -> bytes:
    path = folder.scratch_file(f".{suffix}")
    try:
        write(path)
        return path.read_bytes()
    finally:
        path.unlink(missing_ok=True)


def table_file(folder: Folder, table: pd.DataFrame, suffix: TableFormat) -> bytes:
    return written(folder, suffix, lambda path: write_table(table, path))


def report_file(path: Path, findings: CachedFindings) -> bytes:
    return report_page(findings.sections, findings.status, path.stem).encode()


def archive_file(folder: Folder, path: Path, findings: CachedFindings) -> bytes:
    with Campaign.open(path) as campaign:
        tables = {"results": campaign.results(), "pending": campaign.pending()}
        if len(controls := campaign.controls()):
            tables["controls"] = controls
    if isinstance(findings.sections.answer, Answer):
        tables["answer"] = findings.sections.answer.table
    for place, factor in enumerate(findings.state.space.factors, 1):
        # A factor's name may not be a valid file name, so it heads the first column instead.
        rows = [{factor.name: level} | cells for level, cells in zip(factor.ids, factor.cells)]
        tables[f"factor-{place}"] = pd.DataFrame(rows)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive, Campaign.open(path) as campaign:
        for name, table in tables.items():
            archive.writestr(f"{name}.csv", table_file(folder, table, "csv"))
        archive.writestr("report.html", report_file(path, findings))
        archive.writestr(path.name, written(folder, "db", lambda copy: campaign.copy(copy).close()))
    return content.getvalue()
