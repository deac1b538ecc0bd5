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
LOOPS = {
    "__init__.py": "",
    "constants.py": "import numpy as np\nSCALE = 2\nOFFSETS = np.array([5, 11])\nUNUSED = 0",
    "inner.py": """
from pairbandit._compiled import compiled
from loops.constants import SCALE
@compiled
def inner(x, sign=1):
    return sign * SCALE * (x + 1)
""",
    "outer.py": """
from pairbandit._compiled import compiled
from loops import constants
from loops.inner import inner
@compiled
def outer(x):
    return inner(x) + constants.OFFSETS[1]
""",
}
CALL = """
import sys
sys.path.insert(0, sys.argv[1])
from loops.outer import outer
print(outer(2), "cached" if outer.stats.cache_hits else "compiled")
"""
FINGERPRINTS = """
import importlib, pathlib, pairbandit
from pairbandit._fingerprint import fingerprint
package = pathlib.Path(pairbandit.__file__).parent
for path in sorted(package.rglob("*.py")):
    if b"@compiled" in path.read_bytes():
        module = importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
        for value in vars(module).values():
            if hasattr(value, "py_func"):
                print(fingerprint(value.py_func))
"""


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


@pytest.fixture
def loops(tmp_path):
    """The folder of a small package whose compiled code spans files."""
    (folder := tmp_path / "loops").mkdir()
    for name, text in LOOPS.items():
        (folder / name).write_text(text)
    return folder


def result_and_origin(loops):
    # Python's own cache would miss an edit of the same length within a second.
    environment = os.environ | {"NUMBA_CACHE_DIR": str(loops / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    return python(CALL, loops.parent, env=environment).split()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_recompiles_exactly_when_it_bears_on_the_compiled_code(loops):
    assert result_and_origin(loops) == ["17", "compiled"]
    edit(loops / "constants.py", "UNUSED = 0", "UNUSED = 1")
    (loops / "__init__.py").write_text("VERSION = 2")
    assert result_and_origin(loops) == ["17", "cached"]
    for name, old, new, result in [
        ("inner.py", "x + 1", "x + 2", "19"),
        ("inner.py", "sign=1", "sign=-1", "3"),
        ("constants.py", "SCALE = 2", "SCALE = 3", "-1"),
        ("constants.py", "[5, 11]", "[5, 12]", "0"),
    ]:
        edit(loops / name, old, new)
        assert result_and_origin(loops) == [result, "compiled"], new


def with_damaged_machine_code(content):
    start = len(content) // 8
    return content[:start] + bytes(byte ^ 0xFF for byte in content[start : start + 64]) + content[start + 64 :]


def test_a_damaged_cache_is_compiled_again_and_mended(loops):
    result_and_origin(loops)
    for pattern, damage in [
        ("*.nbi", lambda content: b""),
        ("*.nbi", lambda content: content[:-20]),
        ("*.nbc", lambda content: b""),
        ("*.nbc", with_damaged_machine_code),
    ]:
        for path in loops.rglob(pattern):
            path.write_bytes(damage(path.read_bytes()))
        assert result_and_origin(loops) == ["17", "compiled"], pattern
    assert result_and_origin(loops) == ["17", "cached"]


def test_older_code_under_a_new_index_is_not_loaded(loops):
    result_and_origin(loops)
    older = {path: path.read_bytes() for path in loops.rglob("*.nbc")}
    edit(loops / "constants.py", "SCALE = 2", "SCALE = 3")
    result_and_origin(loops)
    for path, content in older.items():  # as a kill between writing the two files leaves them
        path.write_bytes(content)
    assert result_and_origin(loops) == ["20", "compiled"]


def test_every_compiled_function_has_the_same_fingerprint_in_every_process():
    first, second = (python(FINGERPRINTS, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second != ""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on a process's memory")
def test_a_size_that_cannot_be_handled_is_refused_under_a_memory_cap():
    lines = python(TOO_LARGE).splitlines()
    for line, size in zip(lines, ["10,000,000,000", "1,000,000", "100,000 x 100,000"], strict=True):
        assert size in line and "LowRankThompson" in line
