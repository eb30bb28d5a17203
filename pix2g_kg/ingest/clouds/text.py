"""Clouds as text: XYZ, PTS, CSV and the like."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.reading import Reading, cloud_reading
from pix2g_kg.ingest.tables import Table, open_table
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import METRES, Settings

_AXES = (("x", "east(ing)?|e"), ("y", "north(ing)?|n"), ("z", "elev(ation)?|height|alt(itude)?|h"))


def open_text_cloud(path: Path, settings: Settings) -> Reading:
    table = open_table(path, 3)
    columns = _named_axes(table) or _unnamed_axes(table)
    scale = np.array([METRES.get(table.units[column], 1.0) if table.units else 1.0 for column in columns])

    def chunks() -> Iterator[np.ndarray]:
        for chunk in table.chunks(columns):
            yield chunk * scale if settings.units == "auto" else chunk

    return cloud_reading(path, chunks, None)


def _named_axes(table: Table) -> list[int] | None:
    columns = []
    for number, (axis, survey_name) in enumerate(_AXES):
        forms = (
            axis,
            survey_name,
            rf"(point|pos|position|coord|coordinate)s?[_ .:]?({axis}|{number})|{axis}[_ -]?(coord|pos)[a-z]*",
        )
        if not (found := [i for form in forms for i, name in enumerate(table.names) if re.fullmatch(form, name)]):
            return None
        columns.append(found[0])
    return columns


def _unnamed_axes(table: Table) -> list[int]:
    if table.names:
        raise InputError(f"{table.path} has the columns {', '.join(table.names)}. Give lengths, named x, y and z.")
    columns = list(table.filled)
    if len(columns) > 3:
        sample = next(table.chunks(columns[:1], 1000))[:, 0]
        with np.errstate(invalid="ignore"):
            steps = np.diff(sample)
        if len(sample) > 3 and (sample == sample.round()).all() and (steps > 0).all() and np.median(steps) == 1:
            return columns[1:4]  # Surveyors number their points, and delete some.
    return columns[:3]
