import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running_service import Service
from support import ROOT


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_how_to_runs_as_it_is_written(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "how-to-serve.md").read_text("utf-8")
    start, *steps = re.findall(r"^```bash\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    with Service(*start.replace("--port 8000", "").split()[2:]) as service:
        script = "".join(steps).replace("8000", str(service.port)).replace("curl -s", "curl -sSf --noproxy '*'")
        done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert '"decisions":2,"rewards":3' in done.stdout and "Less that of logged" in done.stdout
        assert [service.status()[name] for name in ("decisions", "imported")] == [1, 2]
