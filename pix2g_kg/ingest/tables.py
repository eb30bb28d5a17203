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

from pix2g_kg.schema.errors import InputError

MAX_LINE_CHARACTERS = 1 << 20
MAX_HEADER_LINES = 1000
BLOCK_CHARACTERS = 8 << 20

_COMMENTS = ("#", "//", "%")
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
    """Lower-case column names, where there is a header."""
    first_row: tuple[str, ...] = ()

    def chunks(self, columns: Sequence[int], rows: int | None = None) -> Iterator[np.ndarray]:
        """The chosen columns as float64, a few hundred thousand rows at a time, and at most `rows` in all."""
        with _open(self.path) as file:
            for _ in range(self.skipped):
                file.readline(MAX_LINE_CHARACTERS)
            number = self.skipped + 1
            while rows != 0 and (text := file.read(BLOCK_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS)):
                lines = (text.replace(",", ".") if self.decimal_comma else text).removesuffix("\n").split("\n")
                kept = [line for line in lines if _has_cells(line)][:rows]
                if kept:
                    yield self._parse(kept, columns, lines, number)
                number += len(lines)
                rows = None if rows is None else rows - len(kept)

    def _parse(self, kept: list[str], columns: Sequence[int], lines: list[str], number: int) -> np.ndarray:
        try:
            return np.loadtxt(kept, delimiter=self.separator, usecols=columns, ndmin=2, quotechar='"')
        except ValueError as error:
            if len(kept) > 1:  # Halving finds the line to blame.
                halves = kept[: len(kept) // 2], kept[len(kept) // 2 :]
                return np.concatenate([self._parse(half, columns, lines, number) for half in halves])
            if self.path.suffix.lower() == ".pts" and kept[0].strip().isdecimal():  # The next station's count.
                return np.empty((0, len(columns)))
            raise InputError(
                f"{self.path}, line {number + lines.index(kept[0])}: expected plain numbers in columns "
                f"{', '.join(str(column + 1) for column in columns)}, but found {kept[0][:80]!r}. "
                "Repair or delete the line."
            ) from error


def open_table(path: Path, min_columns: int) -> Table:
    """Finds the first row with `min_columns` numbers, how it is separated, and the header above it."""
    above: list[str] = []
    with _open(path) as file:
        for line in islice(bounded_lines(file, path), MAX_HEADER_LINES):
            for separator in (";", "\t", "|", None, ",") if _has_cells(line) else ():
                cells = _cells(line, separator)
                numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
                if len(numbers) >= max(min_columns, sum(map(bool, cells)) / 2):
                    spaces = separator == "\t" and len(line.split()) == len(cells)
                    names = _names(above, separator, len(cells))
                    marks = "".join(numbers)
                    comma = separator != "," and ("," in marks or "." not in marks)
                    return Table(path, len(above), None if spaces else separator, comma, names, tuple(cells))
            above.append(line)
    raise InputError(
        f"{path} has no row of at least {min_columns} numbers. Save it as UTF-8 text with one row on each line, "
        "separated by spaces, tabs, commas or semicolons."
    )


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


def _names(above: list[str], separator: str | None, width: int) -> tuple[str, ...]:
    """The topmost of the last few lines that names each column; a row of units may follow it."""
    for line in [line for line in above if line.strip(" \t\n,;|")][-3:]:
        # Units in brackets would otherwise count as columns of their own.
        line = re.sub(r"\s+(?=[(\[])", "", line.lower().lstrip("#/% "))
        names = _cells(line, separator)
        if len(names) == width and any(re.search(r"(^|[^a-z])[tpq]?[xy]($|[^a-z])|east|^lat", name) for name in names):
            return tuple(names)
    return ()
