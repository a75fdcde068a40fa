"""Applies each unsound edit to a copy of the source, and fails if the tests do not notice.

Arguments pick the edits whose name holds one of them.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
EDITS = tomllib.loads((HERE / "edits.toml").read_text())
PASSED, FAILED = 0, 1  # pytest's other codes mean that the tests did not run


def run_tests(tests, edit=None):
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.copytree(ROOT / "src/seqcert", Path(scratch, "seqcert")))
        if edit is not None:
            path = package / edit["file"]
            path.write_text(path.read_text().replace(edit["old"], edit["new"]))
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", "-p", "no:cacheprovider"]
        command += [f"--basetemp={scratch}/tests", *(f"tests/{name}" for name in tests)]
        environment = {**os.environ, "PYTHONPATH": scratch}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def is_caught(name):
    result = run_tests([EDITS[name]["tests"]], EDITS[name])
    failures = [line.split()[1] for line in result.stdout.splitlines() if line.startswith("FAILED")]
    verdict = {PASSED: "SURVIVED", FAILED: "caught"}.get(result.returncode, "DID NOT RUN")
    print(f"{verdict:<12}{name:<44}{' '.join(failures)}", flush=True)
    return result.returncode == FAILED


def main():
    names = [name for name in EDITS if any(word in name for word in sys.argv[1:] or [""])]
    unedited = run_tests(sorted({EDITS[name]["tests"] for name in names}))
    if unedited.returncode != PASSED:
        sys.exit(f"The tests fail without any edit:\n{unedited.stdout}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        caught = sum(pool.map(is_caught, names))
    print(f"{caught} of {len(names)} unsound edits were caught.")
    sys.exit(caught < len(names))


if __name__ == "__main__":
    main()
