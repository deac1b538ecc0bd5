"""How soon the app's pages appear in Chromium, for a campaign of 250,000 pairs and 2,000 results."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import run_parts, target

import numpy as np
import pandas as pd
from playwright.sync_api import Page, sync_playwright

import pairbandit as pb

PAGES = ("", "effects", "map", "check", "plan", "plates", "plates/1", "record", "results", "factors", "aim", "export")
#: Not waiting for the model, and with every chart drawn.
WHOLE = "main:not(:has([data-waiting], figure.chart:not(.drawn, .later)))"


def make_campaign(path: Path) -> None:
    rng = np.random.default_rng(0)
    x, z = rng.standard_normal((2, 500, 8))
    left, right = (pd.DataFrame(side).add_prefix("x").assign(id=[f"i{row}" for row in range(500)]) for side in (x, z))
    rows, columns = np.divmod(rng.choice(500**2, 2000, replace=False), 500)
    rewards = np.sum(x[rows, :2] * z[columns, :2], axis=1) + x[rows, 2] + 0.1 * rng.standard_normal(2000)
    with pb.Campaign.create(path, left, right, seed=0) as campaign:
        campaign.suggest(wells=96)
        campaign.record(
            pd.DataFrame({"left": left["id"][rows].array, "right": right["id"][columns].array, "reward": rewards})
        )


@contextmanager
def served(folder: str) -> Iterator[str]:
    command = [sys.executable, "-m", "pairbandit", "app", folder, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as app:
        try:
            yield app.stdout.readline().strip()
        finally:
            app.terminate()


def seconds_to_appear(page: Page, address: str) -> float:
    """By the browser's own clock, from asking for the page to its first frame with everything on it."""
    page.goto("about:blank")
    page.goto(address.rstrip("/"), wait_until="commit")
    shown = page.wait_for_function(
        "whole => document.readyState != 'loading' && document.querySelector(whole) && performance.now()", arg=WHOLE
    )
    return shown.json_value() / 1000


def pages() -> None:
    with tempfile.TemporaryDirectory() as folder, served(folder) as home, sync_playwright() as playwright:
        make_campaign(Path(folder, "large.db"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        address, started = f"{home}campaigns/large.db/", time.perf_counter()
        page.goto(address.rstrip("/"))  # which sets off the fit
        print(f"Another page during the fit: {seconds_to_appear(page, address + 'results'):.2f} s")
        for name, what in (("", "the answer"), ("export", "all findings, with the cross-validation")):
            page.goto((address + name).rstrip("/"))
            page.wait_for_selector(WHOLE, timeout=600_000)
            print(f"Until {what}: {time.perf_counter() - started:.0f} s")
        for name in PAGES:
            times = [seconds_to_appear(page, address + name) for _ in range(5)]
            target(f"seconds for /{name}, the median of 5 (the first took {times[0]:.2f})", np.median(times), most=1)


if __name__ == "__main__":
    run_parts(pages)
