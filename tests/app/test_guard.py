"""What the app refuses. Every request here goes to the test's own app."""

import http.client
import re
import socket
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
from support import EXAMPLE

import pairbandit as pb
from pairbandit.app.folder import Folder
from pairbandit.cli import main

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def ask(app, path, headers=None, body=None):
    """The response's status, text and headers."""
    with closing(http.client.HTTPConnection(urlsplit(app.address).netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers


def test_it_listens_only_on_the_loopback_address(app):
    process = psutil.Process(app.process.pid)
    listening = process.net_connections() if psutil.version_info >= (6,) else process.connections()
    assert {own.laddr.ip for own in listening if own.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Referer": "http://other.example/"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_sites_and_host_names_can_neither_read_nor_change(app, headers, tmp_path):
    page = f"/campaigns/{tmp_path.name}.db/plan"
    with pb.Campaign.create(app.folder / f"{tmp_path.name}.db", *EXAMPLE[:2]) as campaign:
        status, text, own_headers = ask(app, page, {"Host": "localhost"})
        assert status == 200 and "frame-ancestors 'none'" in own_headers["Content-Security-Policy"]
        form = "once=" + re.search(r'name="once" value="(.+?)"', text)[1]
        assert ask(app, page, headers)[0] == ask(app, page, FORM | headers, form)[0] == 403
        assert campaign.status()["pending"] == 0


def test_an_upload_past_the_limit_or_of_no_stated_length_is_refused_unread(app):
    status, text, _ = ask(app, "/new/spreadsheet", {"Content-Length": str(52 * 10**6)}, "")
    assert status == 413 and "50 MB" in text
    assert ask(app, "/new/spreadsheet", {"Transfer-Encoding": "chunked"}, "")[0] == 411


def test_nothing_outside_the_folder_is_opened(app):
    pb.Campaign.create(outside := app.folder.parent / "beyond.db", *EXAMPLE[:2]).close()
    (app.folder / "linked.db").symlink_to(outside)
    (app.folder / "notes.db").write_text("something else")
    for path in ("linked.db", "..%2Fbeyond.db", "%2E%2E/beyond.db", str(outside).replace("/", "%2F")):
        assert ask(app, f"/campaigns/{path}/export/results.csv")[0] == 404
    assert ask(app, "/static/../server.py")[0] == ask(app, "/docs")[0] == 404
    home = ask(app, "/")[1]
    assert "linked" not in home and "notes.db is not a pairbandit campaign." in home


def test_an_upload_stays_in_the_folder_whatever_it_is_called(tmp_path):
    with closing(Folder(tmp_path / "campaigns")) as folder:
        uploads = [folder.keep_upload(name, b"a,b") for name in ("../../x.csv", "/x.csv", "..", "C:\\x.csv", "\0")]
        files = {path for path in tmp_path.rglob("*") if path.is_file()}
        assert files == {upload.path for upload in uploads} and {path.parent.parent for path in files} == {
            folder.scratch
        }
        with pytest.raises(pb.InvalidInputError, match="no longer here"):
            folder.upload(str(EXAMPLE[0]))
    assert list(folder.path.iterdir()) == []


def test_a_port_that_is_taken_is_one_line(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["app", str(tmp_path), "--port", str(taken.getsockname()[1])]) == 1
    assert "cannot listen on port" in capsys.readouterr().err and list(tmp_path.iterdir()) == []
