"""Rows as text: CSV that is safe to open in a spreadsheet, and a table that is safe to print in a terminal."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

# A spreadsheet that splits at semicolons or tabs ignores the quotes around a cell, so each piece could start one.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \t\r\n\"]*+[=+\-@\uff1d\uff0b\uff0d\uff20])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
CELL_CHARACTERS = 100
"""A footprint's WKT would otherwise push every later column off the screen."""


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else msgspec.json.encode(value).decode()


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. Numbers stay numbers."""
    output = io.StringIO()
    csv.writer(output).writerows(
        [value if _is_number(value) else _FORMULA.sub(r"\1'", _text(value)) for value in row] for row in (header, *rows)
    )
    return output.getvalue()


def table_text(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """For people: numbers are rounded to a thousandth, and long cells are cut."""
    lines = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    pads = [str.rjust if any(_is_number(row[index]) for row in rows) else str.ljust for index in range(len(header))]
    return "".join(
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, line, widths, strict=True)).rstrip() + "\n"
        for line in lines
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _cell(value: Any) -> str:
    text = _text(round(value, 3) if isinstance(value, float) and abs(value) >= 0.001 else value)
    text = text if len(text) <= CELL_CHARACTERS else text[: CELL_CHARACTERS - 3] + "..."
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
