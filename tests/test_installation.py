"""The package as a process meets it: what it loads, where it may write, and how much memory it has."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PACKAGE, python

import pairbandit as pb

LOADED = "; import sys; print({'numpy', 'scipy', 'numba', 'pandas', 'matplotlib'} & set(sys.modules))"
CHOICE = """
import numpy as np, pairbandit as pb
policy, arms = pb.OFUL(0.1, exploration=0), pb.PairArms(np.eye(3), np.eye(3))
policy.update(arms.pair(2, 1), 1.0)
print(policy.select(arms), pb.__file__)
"""
TOO_LARGE = """
import resource
import numpy as np, pairbandit as pb
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
for policy, items, d in [(pb.OFUL(0.1), 100_000, 4), (pb.OFUL(0.1), 10, 1000), (pb.KernelUCB(), 100_000, 4)]:
    try:
        policy.select(pb.PairArms(np.ones((items, d)), np.ones((items, d))))
    except pb.TooLargeError as error:
        print(error)
"""
CACHE = "from pairbandit._compiled import CACHE_FOLDER; print(CACHE_FOLDER)"


def test_importing_and_status_load_nothing_heavy(campaign, tmp_path):
    assert python("import pairbandit" + LOADED) == "set()\n"
    status = "import sys; from pairbandit.cli import main; main(['status', sys.argv[1]])"
    assert python(status + LOADED, tmp_path / "screen.db").endswith("set()\n")


def test_every_public_name_loads():
    assert all(getattr(pb, name).__doc__ for name in pb.__all__) and not hasattr(pb, "Ridge")


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache folder does not follow HOME")
def test_it_works_where_no_cache_can_be_written(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "pairbandit", ignore=shutil.ignore_patterns("__pycache__"))
    for marker in list(copy.rglob("__init__.py")):
        (marker.parent / "__pycache__").touch()  # a file in its place stops even root
    environment = {"PYTHONPATH": str(tmp_path), "HOME": str(copy / "py.typed")}
    assert python(CHOICE, env=environment).startswith(f"Pair(left=2, right=1) {copy}")
    assert not list(tmp_path.rglob("*.nbi"))


def test_several_processes_can_compile_at_once(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with ThreadPoolExecutor(3) as pool:
        printed = list(pool.map(lambda _: python(CHOICE, env=environment), range(3)))
    assert all(line.startswith("Pair(left=2, right=1)") for line in [*printed, python(CHOICE, env=environment)])


def test_an_edit_that_compiled_code_could_depend_on_starts_a_new_cache(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "pairbandit", ignore=shutil.ignore_patterns("__pycache__"))
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": ""}

    def folder_after_editing(name):
        (copy / name).write_text((copy / name).read_text("utf-8") + "\nEDITED = 1\n", "utf-8")
        return python(CACHE, env=environment).strip()

    python(CHOICE, env=environment)
    first = folder_after_editing("app/server.py")
    assert {str(path.parents[1]) for path in tmp_path.rglob("*.nbi")} == {first}
    assert len({first, folder_after_editing("_types.py"), folder_after_editing("models/triangular.py")}) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on a process's memory")
def test_a_size_that_cannot_be_handled_is_refused_under_a_memory_cap():
    lines = python(TOO_LARGE).splitlines()
    for line, size in zip(lines, ["10,000,000,000", "1,000,000", "100,000 x 100,000"], strict=True):
        assert size in line and "LowRankThompson" in line
