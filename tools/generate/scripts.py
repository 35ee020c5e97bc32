"""Writes src/ops/text/script_table.h by asking the installed TensorFlow about each character.

Run it from the package's root: python tools/generate/scripts.py
"""

from pathlib import Path

import tensorflow as tf
from letter_case import table

# With one code on each side of Unicode's range.
CODES = range(-1, 0x110001)
HEADER = """\
// Written by tools/generate/scripts.py, for scripts.c alone.
// clang-format off
"""


def main() -> None:
    scripts = tf.strings.unicode_script(tf.range(CODES.start, CODES.stop)).numpy().tolist()
    runs = [f"{{{code:#x}, {script}}}"
            for code, script, before in zip(CODES, scripts, [None, *scripts]) if script != before]
    Path("src/ops/text/script_table.h").write_text(HEADER + table("ScriptRun SCRIPT_RUNS", runs))


if __name__ == "__main__":
    main()
