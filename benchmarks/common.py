"""What the benchmarks share."""

import os
import platform
import sys
import time
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent.parent / "shared/data"


def data(name):
    if not (DATA / name).exists():
        sys.exit(f"This benchmark needs {name} from the third-party data in ../shared/data.")
    return DATA / name


def timed(function, repeats=1):
    """The result, and the least time over the repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def run_parts(*parts):
    """Run the parts named on the command line, or all of them."""
    import numpy

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if "model name" in line), platform.machine())
    core = os.environ.get("OPENBLAS_CORETYPE", "unset")
    print(
        f"{cpu}, {os.cpu_count()} cores; Python {platform.python_version()}, "
        f"NumPy {numpy.__version__}; OPENBLAS_CORETYPE {core}"
    )
    known = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"Unknown part {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    for name in sys.argv[1:] or known:
        known[name]()
