"""ISO 10303-21 text. Writing the lines directly is what makes a large export quick.

Attributes are passed already encoded: through `text`, `real` and `listed`, or as the reference that `add` returned.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable

UNSET = "$"
LONGEST_LABEL = 255
_NOT_PLAIN = re.compile(r"[^ -~]+")


def unset(count: int) -> tuple[str, ...]:
    """That many optional attributes in a row, all left out."""
    return (UNSET,) * count


def text(value: str, longest: int | None = LONGEST_LABEL) -> str:
    escaped = value[:longest].replace("\\", "\\\\").replace("'", "''")
    return f"'{_NOT_PLAIN.sub(code_points, escaped)}'"


def code_points(run: re.Match[str]) -> str:
    """Characters outside printable ASCII as STEP escapes them: in hexadecimal, with four digits each or eight."""
    mark, digits = ("X4", 8) if max(run[0]) > "\uffff" else ("X2", 4)
    hexadecimal = "".join(f"{ord(character):0{digits}X}" for character in run[0])
    return f"\\{mark}\\{hexadecimal}\\X0\\"


def real(value: float, decimals: int = 6) -> str:
    digits = f"{value:.{decimals}f}".rstrip("0")
    return "0." if digits == "-0." else digits


def listed(items: Iterable[str]) -> str:
    return f"({','.join(items)})"


class StepFile:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._shared: dict[tuple[str, ...], str] = {}

    def add(self, entity: str, *attributes: str) -> str:
        reference = f"#{len(self._lines) + 1}"
        self._lines.append(f"{reference}={entity.upper()}({','.join(attributes)});\n")
        return reference

    def shared(self, *entity_and_attributes: str) -> str:
        """Like `add`, but equal entities are written once."""
        if entity_and_attributes not in self._shared:
            self._shared[entity_and_attributes] = self.add(*entity_and_attributes)
        return self._shared[entity_and_attributes]

    def contents(self, name: str, schema: str, view: str, program: str) -> bytes:
        now = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
        header = (
            "ISO-10303-21;\nHEADER;\n"
            f"FILE_DESCRIPTION(('ViewDefinition [{view}]'),'2;1');\n"
            f"FILE_NAME({text(name)},'{now}',(''),(''),{text(program)},{text(program)},'');\n"
            f"FILE_SCHEMA(('{schema}'));\nENDSEC;\nDATA;\n"
        )
        return "".join([header, *self._lines, "ENDSEC;\nEND-ISO-10303-21;\n"]).encode("ascii")
