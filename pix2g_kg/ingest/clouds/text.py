"""Clouds as text: XYZ, PTS, CSV and the like."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.reading import Reading, cloud_reading
from pix2g_kg.ingest.tables import Table, open_table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings

_AXES = (("x", "east(ing)?|e"), ("y", "north(ing)?|n"), ("z", "elev(ation)?|height|alt(itude)?|h"))
_METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
_UNIT = rf"(?:[_ ]?[(\[]?({'|'.join(_METRES_PER_UNIT)})[)\]]?)?"


def open_text_cloud(path: Path, settings: Settings) -> Reading:
    table = open_table(path, 3)
    columns, scale = _named_axes(table) or (_unnamed_axes(table), np.ones(3))

    def chunks() -> Iterator[np.ndarray]:
        for chunk in table.chunks(columns):
            yield chunk * scale if settings.units == "auto" else chunk

    return cloud_reading(path, chunks, None)


def _named_axes(table: Table) -> tuple[list[int], np.ndarray] | None:
    """Their columns, and metres per unit as the header gives it."""
    columns, scale = [], []
    for number, (axis, survey_name) in enumerate(_AXES):
        forms = (
            axis,
            survey_name,
            rf"(point|pos|position|coord|coordinate)s?[_ .:]?({axis}|{number})|{axis}[_ -]?(coord|pos)[a-z]*",
        )
        matches = (
            (i, re.fullmatch(f"(?:{form}){_UNIT}", name)) for form in forms for i, name in enumerate(table.names)
        )
        if not (found := next(((i, match) for i, match in matches if match), None)):
            return None
        columns.append(found[0])
        scale.append(_METRES_PER_UNIT[found[1].groups()[-1] or "m"])
    return columns, np.array(scale)


def _unnamed_axes(table: Table) -> list[int]:
    if table.names:
        raise InputError(f"{table.path} has the columns {', '.join(table.names)}. Give lengths, named x, y and z.")
    columns = [index for index, cell in enumerate(table.first_row) if cell]
    if len(columns) > 3:
        sample = next(table.chunks(columns[:1], 1000))[:, 0]
        if len(sample) > 3 and (np.diff(sample) == 1).all():
            return columns[1:4]  # Surveyors number their points.
    return columns[:3]
