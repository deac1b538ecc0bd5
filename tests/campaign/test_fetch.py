import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from support import screen, shared_data

from pairbandit.cli import main
from pairbandit.ingest.known import known_screen


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served").mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path / "served")) as serving:
        threading.Thread(target=serving.serve_forever, daemon=True).start()
        yield serving
        serving.shutdown()


def fetch(name, server, tmp_path):
    return main(["fetch", name, "--out", str(tmp_path / "out"), "--mirror", f"http://127.0.0.1:{server.server_port}"])


@pytest.mark.parametrize(("name", "author"), [("buchwald_hartwig", "Ahneman"), ("ch_arylation", "Wang")])
def test_a_published_screen_becomes_three_tables_with_its_credit(server, tmp_path, capsys, name, author):
    shutil.copytree(shared_data(f"published/{name}"), tmp_path / "served", dirs_exist_ok=True)
    assert fetch(name.replace("_", "-"), server, tmp_path) == 0
    assert author in capsys.readouterr().out and author in (tmp_path / "out" / "CREDIT.txt").read_text()
    table = known_screen(*(tmp_path / "out" / f"{part}.csv" for part in ("left", "right", "outcomes"))).values[0]
    expected = pd.read_csv(screen(name)[2])["reward"].dropna()
    np.testing.assert_allclose(np.sort(table[~np.isnan(table)]), np.sort(expected), atol=1e-3)


@pytest.mark.parametrize(("fault", "message"), [("altered", "hash"), ("missing", "404"), ("closed", "offline")])
def test_a_failed_download_is_one_line_and_writes_nothing(server, tmp_path, capsys, fault, message):
    if fault == "altered":
        (tmp_path / "served" / "LICENSE.md").write_text("something else")
    if fault == "closed":
        server.shutdown()
        server.server_close()
    assert fetch("ch-arylation", server, tmp_path) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not (tmp_path / "out").exists()
