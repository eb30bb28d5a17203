"""Layouts from public floor plans. Only their spaces are used; doors and furniture are drawn afresh each time."""

from __future__ import annotations

import tarfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely

from training.layouts import Layout

FLAT_DOOR = 0.75
"""Metres. The flats have no scale, so their narrower doors give it."""


def members(archive: Path, suffix: str) -> Iterator[bytes]:
    with tarfile.open(archive) as tar:
        for member in tar:
            if (
                member.name.endswith(suffix)
                and "LICEN" not in member.name.upper()
                and (file := tar.extractfile(member))
            ):
                yield file.read()


def read_offices(archive: Path) -> list[Layout]:
    layouts = []
    for text in members(archive, ".xml"):
        root = ElementTree.fromstring(text)
        centimetres, pixels = (float(root.findtext(f"scale/{n}_distance/value", "")) for n in ("real", "represented"))
        spaces = {space.get("id"): space for space in root.iterfind(".//space[bounding_polygon]")}
        numbers = {name: number for number, name in enumerate(spaces, 2)}
        halls = {name for name, space in spaces.items() if space.findtext("labels/type") == "C"}
        corridors = {name for name in halls if spaces[name].findtext("labels/label") == "CORRIDOR"}
        # Corridors that meet with no door between them are one space.
        for portal in root.iterfind(".//portal[type='IMPLICIT']"):
            ends = [end.text for end in portal.iterfind("target/id")]
            if len(ends) == 2 and corridors.issuperset(ends):
                kept, dropped = (numbers[end] for end in ends)
                numbers = {name: kept if number == dropped else number for name, number in numbers.items()}
        layout = Layout()
        for name, space in spaces.items():
            points = [(point.get("x"), point.get("y")) for point in space.iterfind("bounding_polygon/point")]
            if len(points) > 2:
                layout.add(np.array(points, float) * centimetres / pixels / 100, numbers[name], hall=name in halls)
        layouts.append(layout)
    return layouts


def read_flats(archive: Path) -> list[Layout]:
    layouts = []
    for text in members(archive, ".txt"):
        rows = [line.split("\t") for line in text.decode().splitlines()]
        walls, doors = (
            np.array([row[:4] for row in rows if row[4:5] == [kind]], float).reshape(-1, 2, 2)
            for kind in ("wall", "door")
        )
        if len(doors) < 3:
            continue
        scale = FLAT_DOOR / np.quantile(np.linalg.norm(doors[:, 0] - doors[:, 1], axis=1), 0.3)
        lines = shapely.union_all(shapely.linestrings(walls * scale))
        spaces = sorted(shapely.polygonize(shapely.get_parts(lines)).geoms, key=lambda space: -space.area)
        if len(spaces) > 3 and 20 < sum(space.area for space in spaces) < 250:
            layout = Layout()
            hub = max(spaces, key=lambda space: shapely.touches(space, spaces).sum())
            for space in spaces:
                layout.add(np.array(space.exterior.coords), hall=space is hub)
            layouts.append(layout)
    return layouts
