"""The app as users get it: from a wheel that is installed outside the checkout, in a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from bench_user import User
from browsing import chromium, watched_page
from support import ROOT, python


class App(NamedTuple):
    address: str
    folder: Path
    process: subprocess.Popen


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    """Starts the installed app on a folder."""
    place = tmp_path_factory.mktemp("installed")
    run = {"check": True, "capture_output": True}
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", place], cwd=ROOT, **run)
    install = ["pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", place / "site"]
    subprocess.run([sys.executable, "-m", *install, *place.glob("*.whl")], **run)
    # A campaign that is made in the app draws its seed. A fixed one gives the same plates in every run.
    (place / "site" / "sitecustomize.py").write_text("import secrets\nsecrets.randbits = lambda bits: 0\n")
    outside = {"cwd": place, "env": os.environ | {"PYTHONPATH": str(place / "site")}}
    assert python("import pairbandit; print(pairbandit.__file__)", **outside).startswith(str(place))

    @contextmanager
    def launched(folder, port=0):
        command = [sys.executable, "-m", "pairbandit", "app", folder, "--port", str(port), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **outside) as process:
            try:
                yield App(process.stdout.readline().strip(), folder, process)
            finally:
                process.terminate()

    return launched


@pytest.fixture(scope="session")
def app(launch, tmp_path_factory):
    with launch(tmp_path_factory.mktemp("app") / "campaigns") as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def user(browser, app, tmp_path):
    with watched_page(browser, app.address) as page:
        yield User(page, app, tmp_path.name)
