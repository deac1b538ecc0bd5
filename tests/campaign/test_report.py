"""The report, as headless Chromium shows it."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import pairbandit as pb

#: Points at the grid's first cell, at full size and then zoomed in, and reports what the page shows.
PROBE = """<script>
const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
const seen = {tips: [], colours: new Set(pixels).size};
for (const level of [0, 100]) {
  zoom.value = level;
  zoom.dispatchEvent(new Event("input"));
  const box = canvas.getBoundingClientRect();
  canvas.dispatchEvent(new MouseEvent("mousemove", {
    clientX: Math.ceil(box.left + view.left + view.w / 4), clientY: Math.ceil(box.top + view.top + view.h / 4)}));
  seen.tips.push(tip.textContent.split("\\n"));
}
Object.assign(seen, {labels: view.left > 0 && view.top > 0, width: document.body.scrollWidth, title: document.title,
  bold: [...document.querySelectorAll("b")].map(element => element.textContent),
  pictures: [...document.images].length, fetched: performance.getEntriesByType("resource").length});
document.body.textContent = "SEEN" + JSON.stringify(seen) + "END";
</script>"""
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
--disable-component-update --window-size=1200,900 --dump-dom"""


def shown(campaign, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("needs Chromium")
    page = tmp_path / "report.html"
    campaign.report(page)
    assert not re.search("https?://", page.read_text())
    page.write_text(page.read_text().replace("</body>", PROBE))
    flags = [
        *FLAGS.split(),
        f"--user-data-dir={tmp_path}/profile",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    dom = subprocess.run([browser, *flags, page.as_uri()], capture_output=True, text=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("SEEN({.*})END", dom)[1]))


def test_a_large_report_names_its_cells_and_keeps_ids_as_text(tmp_path):
    rng, attack = np.random.default_rng(0), "</script><b>x</b><script>document.title='broken'</script>"
    left = pd.DataFrame({"id": [f"{attack}{number}" for number in range(645)], "size": rng.random(645)})
    right = pd.DataFrame({"id": [f"kinase {number}" for number in range(385)], "depth": rng.random(385)})
    i, j = rng.integers(645, size=100), rng.integers(385, size=100)
    results = {"left": left["id"].to_numpy()[i], "right": right["id"].to_numpy()[j]}
    with pb.Campaign.create(tmp_path / "c.db", left, right, seed=0) as campaign:
        campaign.record(pd.DataFrame(results).assign(reward=left["size"].to_numpy()[i] * right["depth"].to_numpy()[j]))
        best, seen = campaign.best(1), shown(campaign, tmp_path)
    assert seen["tips"][1][:2] == [best["left_overall"]["left"][0], best["right_overall"]["right"][0]]
    assert seen["tips"][0][2].startswith("predicted") and seen["colours"] > 50
    assert seen["labels"] and seen["width"] <= 1200 and (seen["pictures"], seen["fetched"]) == (2, 0)
    assert "x" not in seen["bold"] and seen["title"] != "broken"
    assert any("It predicts better" in text for text in seen["bold"])


def test_a_report_before_any_result_marks_the_pending_pairs(campaign, tmp_path):
    campaign.suggest(1, left="S01", right="Pd-25C")
    assert shown(campaign, tmp_path)["tips"] == [["S01", "Pd-25C", "pending"]] * 2
