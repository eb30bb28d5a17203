"""Tables of numbers in text files, as programs, spreadsheets and people write them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from pix2g_kg.ingest.reading import DamageError
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import METRES

MAX_LINE_CHARACTERS = 1 << 20
MAX_HEADER_LINES = 1000
BLOCK_CHARACTERS = 8 << 20
SAMPLE_ROWS = 10
"""A column that is empty in this many rows is a spreadsheet's margin."""

_COMMENTS = ("#", "//", "%")
_SEPARATORS = (";", "\t", "|", None, ",")
_MINUS = "\N{MINUS SIGN}"
"""Programs set to a Nordic language write it in place of the hyphen."""
_UNIT_WORDS = {
    **{unit: unit for unit in METRES},
    **{f"{prefix}{word}": f"{prefix[:1]}m" for prefix in ("", "centi", "milli") for word in ("metre", "meter")},
    **{"foot": "ft", "feet": "ft", "inch": "in", "inche": "in", "deg": "deg", "degree": "deg", "°": "deg"},
    **{"rad": "rad", "radian": "rad"},
}
_WITH_UNIT = re.compile(rf"(.+?)[_ /(\[]({'|'.join(_UNIT_WORDS)})s?[)\]]?")
_AXIS_NAME = re.compile(r"(^|[^a-z])([tpq]|pos|position|coord|quat|rot)?[xy]($|[^a-z])|east|^lat")
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*|,\d+)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    path: Path
    skipped: int
    """Lines before the first row."""
    separator: str | None = None
    """None for any white space."""
    decimal_comma: bool = False
    names: tuple[str, ...] = ()
    """Lower-case column names without their units, where there is a header."""
    units: tuple[str, ...] = ()
    """For each name a key of `METRES`, "deg" or "rad", or "" where the header gives none of them."""
    filled: tuple[int, ...] = ()
    """The columns that are not empty."""
    numeric: tuple[int, ...] = ()
    """The columns that have a number in the first row."""

    def chunks(
        self, columns: Sequence[int], rows: int | None = None, *, whole_lines: bool = False
    ) -> Iterator[np.ndarray]:
        """The chosen columns as float64, a few hundred thousand rows at a time, and at most `rows` in all."""
        with _open(self.path) as file:
            for _ in range(self.skipped):
                file.readline(MAX_LINE_CHARACTERS)
            number = self.skipped + 1
            while rows != 0 and (text := file.read(BLOCK_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS)):
                text = text[: text.rfind("\n") + 1] if whole_lines else text
                lines = text.replace(_MINUS, "-").removesuffix("\n").split("\n")
                kept = [line for line in lines if _has_cells(line)][:rows]
                if kept:
                    yield self._parse(kept, columns, lines, number)
                number += len(lines)
                rows = None if rows is None else rows - len(kept)

    def cells(self, line: str) -> list[str]:
        """Those of one line that are not empty, with numbers as Python spells them."""
        cells = _cells(line.replace(_MINUS, "-"), self.separator) if _has_cells(line) else []
        return [cell.replace(",", ".") for cell in cells if cell]

    def _parse(self, kept: list[str], columns: Sequence[int], lines: list[str], number: int) -> np.ndarray:
        try:
            plain = [line.replace(",", ".") for line in kept] if self.decimal_comma else kept
            return np.loadtxt(plain, delimiter=self.separator, usecols=columns, ndmin=2, quotechar='"')
        except ValueError as error:
            if len(kept) > 1:  # Halving finds the line to blame.
                halves = kept[: len(kept) // 2], kept[len(kept) // 2 :]
                return np.concatenate([self._parse(half, columns, lines, number) for half in halves])
            if self.path.suffix.lower() == ".pts" and kept[0].strip().isdecimal():  # The next station's count.
                return np.empty((0, len(columns)))
            raise DamageError(
                f"{self.path}, line {number + lines.index(kept[0])}: expected plain numbers in columns "
                f"{', '.join(str(column + 1) for column in sorted(columns))}, but found {kept[0][:80]!r}. "
                "Repair or delete the line."
            ) from error


def open_table(path: Path, min_columns: int) -> Table:
    """Finds the first row with `min_columns` numbers, how it is separated, and the header above it."""
    above: list[str] = []
    with _open(path) as file:
        lines = (line.replace(_MINUS, "-") for line in bounded_lines(file, path))
        for line in islice(lines, MAX_HEADER_LINES):
            for separator in _SEPARATORS if _has_cells(line) else ():
                cells = _cells(line, separator)
                if len(_numbers(cells)) >= max(min_columns, sum(map(bool, cells)) / 2):
                    return _table(path, above, [line, *filter(_has_cells, islice(lines, SAMPLE_ROWS))], separator)
            above.append(line)
    raise InputError(
        f"{path} has no row of at least {min_columns} numbers. Save it as UTF-8 text with one row on each line, "
        "separated by spaces, tabs, commas or semicolons."
    )


def _table(path: Path, above: list[str], sample: list[str], separator: str | None) -> Table:
    rows = [_cells(line, separator) for line in sample]
    width = len(rows[0])
    if above and _has_cells(above[-1]):
        last = _cells(above[-1], separator)
        if len(last) == width and len(_numbers(last)) >= max(2, len(_numbers(rows[0])) - 1):
            raise InputError(
                f"{path}, line {len(above)}: expected a row of plain numbers, but found {above[-1].strip()[:80]!r}. "
                "Repair or delete the line."
            )
    filled = tuple(sorted({index for row in rows for index, cell in enumerate(row[:width]) if cell}))
    titles = [_WITH_UNIT.fullmatch(title) or title for title in _titles(path, above, separator, filled[-1] + 1, width)]
    names = tuple(title if isinstance(title, str) else title[1] for title in titles)
    units = tuple("" if isinstance(title, str) else _UNIT_WORDS[title[2]] for title in titles)
    marks = "".join(_numbers(rows[0]))
    comma = separator != "," and ("," in marks or "." not in marks)
    spaces = separator == "\t" and len(sample[0].split()) == width
    numeric = tuple(index for index, cell in enumerate(rows[0]) if _NUMBER.fullmatch(cell))
    return Table(path, len(above), None if spaces else separator, comma, names, units, filled, numeric)


def bounded_lines(file: IO[str], path: Path, limit: float = np.inf) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise InputError(f"{path} has a line of over a million characters. Check that it is a text file.")
        if (limit := limit - len(line) - 64) < 0:  # Each line costs time, however short it is.
            raise InputError(f"{path} unpacks to more text than the limit. Unpack it and split it.")
        yield line


def _open(path: Path) -> IO[str]:
    return path.open(encoding="utf-8-sig", errors="replace")


def _has_cells(line: str) -> bool:
    content = line.lstrip(' \t\n,;|"\x1a')
    return bool(content) and not content.startswith(_COMMENTS)


def _cells(line: str, separator: str | None) -> list[str]:
    cells = line.split() if separator is None else next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip().strip('"') for cell in cells]


def _numbers(cells: list[str]) -> list[str]:
    return [cell for cell in cells if _NUMBER.fullmatch(cell)]


def _titles(path: Path, above: list[str], separator: str | None, filled: int, width: int) -> list[str]:
    """From the topmost of the last few lines that names each column; a row of units may follow it."""
    misfit = None
    for line in [line for line in above if line.strip(" \t\n,;|")][-3:]:
        # A label, and units in brackets, would otherwise count as columns of their own.
        text = re.sub(r"^\w+: |(?<!\s)\s+(?=[(\[])", "", line.lower().lstrip("#/% "))
        for own_separator in (separator, None, ","):  # A header in a comment is often typed by hand.
            titles = _cells(text, own_separator)
            while titles and not titles[-1] and len(titles) > filled:
                titles.pop()
            if len(titles) > 1 and any(map(_AXIS_NAME.search, titles)):
                if filled <= len(titles) <= width:
                    return titles
                if separator and own_separator == separator and {"x", "y"} <= set(titles) and _has_cells(line):
                    misfit = titles
    if misfit:
        raise InputError(
            f"{path} has a header of {len(misfit)} names above rows of {filled} values. Name each column, "
            "and write decimals with a point if commas separate the columns."
        )
    return []
