"""Opens an IFC file, and gives its elements' meshes in metres on the map."""

from __future__ import annotations

import math
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import ifcopenshell
import ifcopenshell.geom
import numpy as np
import shapely
from ifcopenshell.util import unit
from ifcopenshell.util.element import get_parts, get_pset
from ifcopenshell.util.placement import get_local_placement

from pix2g_kg.design.georeference import georeference
from pix2g_kg.exporters.ifc.model import ELEMENT_PSET, OBSERVATION_PSET
from pix2g_kg.exporters.ifc.step import code_points
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.transforms import moved, planar_pose

Entity = Any
"""An `ifcopenshell.entity_instance`, whose attributes depend on the schema."""

MOST_BYTES = 1_000_000_000
"""Unzipped. The parser needs several times that in memory."""
CRACK = 0.001
"""Metres. Rounding leaves narrower gaps between the triangles of one mesh."""
_REMEDY = "Export the model again as IFC4 or IFC2X3."


class Body(NamedTuple):
    triangles: np.ndarray
    """(n, 3, 3), wound anticlockwise as seen from outside."""
    yaw: float
    """Of the element's own x axis."""

    @property
    def points(self) -> np.ndarray:
        return self.triangles.reshape(-1, 3)

    @property
    def bottom(self) -> float:
        return float(self.triangles[..., 2].min())

    @property
    def top(self) -> float:
        return float(self.triangles[..., 2].max())

    def shadow(self) -> shapely.Geometry:
        faces = shapely.polygons(self.triangles[..., :2])
        union = shapely.union_all(faces[shapely.area(faces) > 1e-8])
        return union.buffer(CRACK, join_style="mitre").buffer(-CRACK, join_style="mitre").simplify(CRACK)

    def hull(self) -> shapely.Geometry:
        return shapely.multipoints(self.points[:, :2]).convex_hull

    def box(self, yaw: float) -> tuple[np.ndarray, np.ndarray]:
        """Centre and size of the upright box around it whose length runs along `yaw`."""
        map_from_box = planar_pose(self.points[0, 0], self.points[0, 1], yaw)
        local = moved(np.linalg.inv(map_from_box), self.points)
        return moved(map_from_box, (local.min(axis=0) + local.max(axis=0)) / 2), np.ptp(local, axis=0)


class ModelFile:
    def __init__(self, path: Path) -> None:
        self.ifc = _parse(path)
        if not self.ifc.by_type("IfcProject"):
            raise InputError(f"{path} has no IfcProject, so its units are unknown. {_REMEDY}")
        self.metres_per_unit = unit.calculate_unit_scale(self.ifc)
        self.map_from_model, self.crs = georeference(self.ifc, self.metres_per_unit)
        self._bodies: dict[int, Body] = {}

    def all(self, *classes: str) -> list[Entity]:
        """In the file's order. A class that the file's schema lacks has no members."""
        known = {
            declaration.name() for declaration in ifcopenshell.schema_by_name(self.ifc.schema_identifier).entities()
        }
        found = {element.id(): element for name in classes if name in known for element in self.ifc.by_type(name)}
        return [found[number] for number in sorted(found)]

    def mesh(self, elements: Sequence[Entity]) -> None:
        """Walls come whole: their openings are read as things of their own."""
        settings = ifcopenshell.geom.settings()
        settings.set("disable-opening-subtractions", True)
        wanted = [part for part in _with_parts(elements) if part.Representation]
        shapes: Iterable[Any] = ifcopenshell.geom.iterate(settings, self.ifc, include=wanted) if wanted else ()
        for shape in shapes:
            map_from_element = self.map_from_model @ np.reshape(shape.transformation.matrix, (4, 4)).T
            points = moved(map_from_element, np.frombuffer(shape.geometry.verts_buffer).reshape(-1, 3))
            corners = np.frombuffer(shape.geometry.faces_buffer, np.int32).reshape(-1, 3)
            if len(corners) and np.isfinite(points).all():
                self._bodies[shape.id] = Body(points[corners], math.atan2(*map_from_element[1::-1, 0]))

    def body(self, element: Entity) -> Body | None:
        """Its own or, where it has none, that of its parts."""
        if own := self._bodies.get(element.id()):
            return own
        parts = [body for part in _with_parts([element]) if (body := self._bodies.get(part.id()))]
        return Body(np.concatenate([part.triangles for part in parts]), parts[0].yaw) if parts else None

    def stand_in(self, element: Entity) -> Body | None:
        """For an element with no solid: the outline that its curves draw, or else its box, as high as they all are."""
        drawn = element.Representation.Representations if element.Representation else ()
        edges = [edge for shape in drawn for edge in _edges(element, shape)]
        boxes = [item for shape in drawn for item in shape.Items if item.is_a("IfcBoundingBox")]
        lows = [np.array(box.Corner.Coordinates) for box in boxes]
        highs = [low + np.array([box.XDim, box.YDim, box.ZDim]) for low, box in zip(lows, boxes, strict=True)]
        corners = np.reshape([*lows, *highs], (-1, 3)) * self.metres_per_unit
        outline = shapely.build_area(shapely.union_all([shapely.LineString(edge[:, :2]) for edge in edges]))
        if outline.is_empty and boxes:
            outline = shapely.multipoints(corners[:, :2]).envelope
        if not outline.area:
            return None
        faces = shapely.get_parts(shapely.constrained_delaunay_triangles(outline))
        plan = shapely.get_coordinates(faces).reshape(-1, 4, 2)[:, :3]
        heights = np.concatenate([corners, *edges])[:, 2]
        ends = np.concatenate([np.insert(plan, 2, z, axis=2) for z in (heights.min(), heights.max())])
        return Body(moved(self.pose(element), ends.reshape(-1, 3)).reshape(-1, 3, 3), 0.0)

    def pose(self, element: Entity) -> np.ndarray:
        """`map_from_element`, in metres."""
        model_from_element = get_local_placement(element.ObjectPlacement)
        model_from_element[:3, 3] *= self.metres_per_unit
        return self.map_from_model @ model_from_element

    def elevation(self, storey: Entity) -> float:
        """As the file states it."""
        unplaced = 0.0 if storey.ObjectPlacement else (storey.Elevation or 0.0) * self.metres_per_unit
        return float(self.pose(storey)[2, 3] + unplaced)


def _edges(element: Entity, representation: Entity) -> np.ndarray:
    """(n, 2, 3), in metres in the element's own frame."""
    settings = ifcopenshell.geom.settings()
    settings.set("dimensionality", ifcopenshell.ifcopenshell_wrapper.CURVES_SURFACES_AND_SOLIDS)
    with suppress(RuntimeError):
        shape: Any = ifcopenshell.geom.create_shape(settings, element, representation)
        return np.reshape(shape.geometry.verts, (-1, 3))[np.array(shape.geometry.edges, int).reshape(-1, 2)]
    return np.empty((0, 2, 3))


def own_properties(element: Entity) -> dict[str, Any]:
    """What pix2g wrote about the element, if it did."""
    identity = get_pset(element, ELEMENT_PSET, should_inherit=False)
    return identity | (get_pset(element, OBSERVATION_PSET, should_inherit=False) or {}) if identity else {}


def _with_parts(elements: Iterable[Entity]) -> list[Entity]:
    found = {element.id(): element for element in elements}
    waiting = list(found.values())
    while waiting:
        for part in get_parts(waiting.pop()):
            if part.id() not in found and part.is_a("IfcElement") and not part.is_a("IfcRailing"):
                found[part.id()] = part
                waiting.append(part)
    return list(found.values())


def _parse(path: Path) -> ifcopenshell.file:
    try:
        data = _unzipped(path).decode("utf-8-sig", "replace").strip()
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}. Check the name and the file."
        ) from error
    if "ISO-10303-21" not in data[:4096]:
        raise InputError(f"{path} is not an IFC file in the usual STEP text. {_REMEDY}")
    if "END-ISO-10303-21" not in data[-65536:]:
        raise InputError(f"{path} is cut off. Copy it again, or export the model again.")
    with tempfile.TemporaryDirectory() as scratch:
        # Some programs write accents unescaped, and the parser would drop them.
        Path(scratch, "model.ifc").write_bytes(re.sub(r"[^\0-\x7f]+", code_points, data).encode())
        try:
            return ifcopenshell.open(Path(scratch, "model.ifc"))
        except (ifcopenshell.Error, OSError) as error:
            raise InputError(f"Cannot read {path}: {error}. {_REMEDY}") from error


def _unzipped(path: Path) -> bytes:
    def check(size: int) -> None:
        if size > MOST_BYTES:
            raise InputError(f"{path} holds over {MOST_BYTES / 1e9:g} GB of IFC. Export the architecture alone.")

    if not zipfile.is_zipfile(path):
        check(path.stat().st_size)
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        members = [
            m for m in archive.infolist() if m.filename.lower().endswith(".ifc") and "__MACOSX" not in m.filename
        ]
        if len(members) != 1:
            raise InputError(f"{path} holds {len(members)} .ifc files. Unzip it, and name the one to read.")
        check(members[0].file_size)
        return archive.read(members[0])
