"""Proves that real TensorFlow reads what the installed thaw writes.

Usage: python tools/frameworks/read-back.py [NAME ...]

A check is a pair of files in tools/frameworks/read-back. `NAME.py` has `prepare(folder)`, which writes
what thaw starts from, and any number of `verify_*(folder)`. Between them runs `NAME.R`, with
that folder as its argument.
"""

import runpy
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

CHECKS = Path(__file__).resolve().parent / "read-back"


def run_check(name: str, folder: Path) -> int:
    """Gives the number of failures."""
    functions = runpy.run_path(str(CHECKS / f"{name}.py"))
    functions["prepare"](folder)
    subprocess.run(["Rscript", str(CHECKS / f"{name}.R"), str(folder)], check=True)
    failures = 0
    for label, verify in functions.items():
        if not label.startswith("verify_"):
            continue
        try:
            verify(folder)
            print(f"ok    {name}: {label}")
        except Exception:
            failures += 1
            print(f"FAIL  {name}: {label}\n{traceback.format_exc()}")
    return failures


def main(names: list[str]) -> int:
    failures = 0
    for name in names or sorted(path.stem for path in CHECKS.glob("*.py")):
        with tempfile.TemporaryDirectory() as folder:
            failures += run_check(name, Path(folder))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
