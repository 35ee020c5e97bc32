"""Writes src/ops/text/letter_case_tables.h by asking the installed TensorFlow about each character.

Run it from the package's root: python tools/generate/letter_case.py
"""

from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

CODES = [code for code in range(1, 0x110000) if not 0xD800 <= code <= 0xDFFF]
HEADER = """\
// Written by tools/generate/letter_case.py, for letter_case.c alone.
// clang-format off
"""


def changed(change: Callable[..., tf.Tensor], template: str) -> list[str]:
    """What `change` makes of each character, in the template's place for it."""
    texts = [template.format(chr(code)) for code in CODES]
    return [text.decode() for text in change(texts, encoding="utf-8").numpy()]


def case_rules(change: Callable[..., tf.Tensor]) -> list[str]:
    rules: list[tuple[int, int, int, int, str]] = []
    for code, text in zip(CODES, changed(change, "{}")):
        if text == chr(code):
            continue
        effect = (ord(text[0]) - code, ", ".join(hex(ord(more)) for more in text[1:]) or "0")
        if rules and rules[-1][3:] == effect:
            first, last, step = rules[-1][:3]
            if code - last == step or (first == last and code - last == 2):
                rules[-1] = (first, code, code - last, *effect)
                continue
        rules.append((code, code, 1, *effect))
    return [f"{{{{{first:#x}, {last:#x}}}, {step}, {shift}, {{{more}}}}}"
            for first, last, step, shift, more in rules]


def code_ranges(codes: set[int]) -> list[str]:
    firsts = sorted(code for code in codes if code - 1 not in codes)
    lasts = sorted(code for code in codes if code + 1 not in codes)
    return [f"{{{first:#x}, {last:#x}}}" for first, last in zip(firsts, lasts)]


def before_final_sigma(prefix: str) -> set[int]:
    """The characters that, between the prefix and a sigma, make that sigma a word's last."""
    texts = changed(tf.strings.lower, prefix + "{}\N{GREEK CAPITAL LETTER SIGMA}")
    return {code for code, text in zip(CODES, texts)
            if text.endswith("\N{GREEK SMALL LETTER FINAL SIGMA}")}


def table(declaration: str, rows: list[str]) -> str:
    lines = [" "]
    for row in rows:
        if len(lines[-1]) + len(row) + 2 > 100:
            lines.append(" ")
        lines[-1] += f" {row},"
    return "\n".join([f"\nstatic const {declaration}[] = {{", *lines, "};\n"])


def main() -> None:
    cased = before_final_sigma("")
    Path("src/ops/text/letter_case_tables.h").write_text(
        HEADER
        + table("CaseRule TO_LOWER", case_rules(tf.strings.lower))
        + table("CaseRule TO_UPPER", case_rules(tf.strings.upper))
        + table("CodeRange CASED", code_ranges(cased))
        + table("CodeRange CASE_IGNORABLE", code_ranges(before_final_sigma("A") - cased)))


if __name__ == "__main__":
    main()
