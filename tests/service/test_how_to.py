"""The pages whose examples need a running service. The first block of each starts it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running_service import Service
from support import ROOT

PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if "```bash" in page.read_text("utf-8")]


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs_as_it_is_written(page, tmp_path, monkeypatch):
    (_, start), *steps = re.findall(r"^```(bash|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {}
    with Service(*start.replace("--port 8000", "").split()[2:]) as service:
        for language, code in steps:
            code = code.replace("8000", str(service.port))
            if language == "python":
                exec(code, names)
            else:
                script = code.replace("curl -s", "curl -sSf --noproxy '*'")
                done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
                assert done.returncode == 0 and "unknown" not in done.stdout.replace("unknown_rewards", ""), done
        assert service.status()["learned"] + service.status()["decisions"] > 0 and "Traceback" not in service.said()
    if page.name == "tutorial-service.md":
        assert names["lift"]["value"] > 0.2
