"""What the benchmarks share. Import it before NumPy, so that BLAS gets one thread."""

import os

os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"))

import multiprocessing
import re
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed

DATA = Path(__file__).parent.parent.parent / "shared" / "data"
#: Rivals are tuned on seeds from here on; reported runs use seeds below it.
TUNING_SEED = 100_000


def data(name: str) -> Path:
    if not (DATA / name).exists():
        sys.exit(f"This benchmark needs ../shared/data/{name}, which is not in the repository.")
    return DATA / name


def screen(name: str) -> list[Path]:
    return [data(f"screens/{name}/{part}.csv") for part in ("left", "right", "outcomes")]


def target(what: str, value: float, *, most: float = np.inf, least: float = -np.inf) -> None:
    limits = [f"{word} {limit:g}" for word, limit in (("at least", least), ("at most", most)) if np.isfinite(limit)]
    print(f"{'met   ' if least <= value <= most else 'MISSED'} {what}: {value:.4g} ({', '.join(limits)})", flush=True)


def summary(values: Iterable[float], worst: Callable[[Any], float] = np.max) -> str:
    runs = np.array(list(values), float)
    return f"{runs.mean():.1f} ({runs.std(ddof=1) / np.sqrt(len(runs)):.1f}), worst {worst(runs):.0f}"


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def in_parallel(function: Callable[..., Any], cases: Iterable[tuple[Any, ...]]) -> list[Any]:
    return Parallel(-1)(delayed(function)(*case) for case in cases)


def seconds(action: Callable[[], Any]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def memory_mb(kind: str = "VmHWM") -> float:
    """This process's peak resident memory, or with "VmRSS" its present one. Linux only."""
    return int(re.findall(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def _with_peak(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
    return function(*arguments), memory_mb()


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, arguments).result()


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all."""
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"There is no part {unknown.pop()}; choose from {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        print(f"\n== {name}", flush=True)
        print(f"({seconds(by_name[name]):.0f} s)", flush=True)
