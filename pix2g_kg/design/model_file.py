"""Opens an IFC file, and gives its elements' meshes in metres on the map."""

from __future__ import annotations

import re
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import ifcopenshell
import ifcopenshell.geom
import numpy as np
import shapely
from ifcopenshell.util import unit
from ifcopenshell.util.element import get_elements_by_pset, get_parts, get_property_definition
from ifcopenshell.util.placement import get_local_placement

from pix2g_kg.design.bodies import Body
from pix2g_kg.design.georeference import georeference
from pix2g_kg.exporters.ifc.model import ELEMENT_PSET, OBSERVATION_PSET
from pix2g_kg.exporters.ifc.step import code_points
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.transforms import moved, yaw_of

Entity = Any
"""An `ifcopenshell.entity_instance`, whose attributes depend on the schema."""

MOST_BYTES = 1_000_000_000
"""Unzipped. The parser needs several times that in memory."""
_REMEDY = "Export the model again as IFC4 or IFC2X3."


class ModelFile:
    def __init__(self, path: Path) -> None:
        self.ifc = _parse(path)
        if not self.ifc.by_type("IfcProject"):
            raise InputError(f"{path} has no IfcProject, so its units are unknown. {_REMEDY}")
        self.metres_per_unit = unit.calculate_unit_scale(self.ifc)
        self.map_from_model, self.crs = georeference(self.ifc, self.metres_per_unit)
        self._classes = {each.name() for each in ifcopenshell.schema_by_name(self.ifc.schema_identifier).entities()}
        self._bodies: dict[int, Body] = {}
        self._own_properties = _own_properties(self.ifc)
        self.is_own_export = any(map(self.own_properties, self.all("IfcSite"))) and bool(
            self.all("IfcRelSpaceBoundary")
        )
        """pix2g wrote the file, so its rooms and space boundaries can be taken as they stand."""

    def all(self, *classes: str) -> list[Entity]:
        """In the file's order. A class that the file's schema lacks has no members."""
        elements = [element for name in classes if name in self._classes for element in self.ifc.by_type(name)]
        by_number = {element.id(): element for element in elements}
        return [by_number[number] for number in sorted(by_number)]

    def own_properties(self, element: Entity) -> dict[str, Any]:
        """What pix2g wrote about the element, if it wrote the element."""
        return self._own_properties.get(element.id(), {})

    def mesh(self, elements: Sequence[Entity]) -> None:
        """Works out the bodies of the elements and their parts. Walls come whole, with no openings cut in them."""
        wanted = [part for part in _with_parts(elements) if part.Representation]
        if not wanted:
            return
        settings = ifcopenshell.geom.settings()
        settings.set("disable-opening-subtractions", True)
        # The hybrid kernel is several times faster, but loses or crashes on some faulty solids of other programs.
        kernel: Any = "hybrid-cgal-simple-opencascade" if self.is_own_export else "opencascade"
        shapes: Iterable[Any] = ifcopenshell.geom.iterate(settings, self.ifc, include=wanted, geometry_library=kernel)
        for shape in shapes:
            map_from_element = self.map_from_model @ np.reshape(shape.transformation.matrix, (4, 4)).T
            points = moved(map_from_element, np.frombuffer(shape.geometry.verts_buffer).reshape(-1, 3))
            corners = np.frombuffer(shape.geometry.faces_buffer, np.int32).reshape(-1, 3)
            if len(corners) and np.isfinite(points).all():
                self._bodies[shape.id] = Body(points[corners], yaw_of(map_from_element))

    def body(self, element: Entity) -> Body | None:
        """The element's own body or, where it has none, that of its parts. `mesh` must have been given the element."""
        if own := self._bodies.get(element.id()):
            return own
        parts = [body for part in _with_parts([element]) if (body := self._bodies.get(part.id()))]
        return Body(np.concatenate([part.triangles for part in parts]), parts[0].yaw) if parts else None

    def body_from_outline(self, element: Entity) -> Body | None:
        """A top and a bottom for an element that has no solid, from its curves or else from its bounding box."""
        edges = [edge for shape in representations(element) for edge in _edges(element, shape)]
        box_corners = _box_corners(element) * self.metres_per_unit
        outline = shapely.build_area(shapely.union_all([shapely.LineString(edge[:, :2]) for edge in edges]))
        if outline.is_empty and len(box_corners):
            outline = shapely.multipoints(box_corners[:, :2]).envelope
        if not outline.area:
            return None
        faces = shapely.get_parts(shapely.constrained_delaunay_triangles(outline))
        triangles = shapely.get_coordinates(faces).reshape(-1, 4, 2)[:, :3]  # Each ring repeats its first corner.
        heights = np.concatenate([box_corners, *edges])[:, 2]
        bottom, top = (np.insert(triangles, 2, z, axis=2) for z in (heights.min(), heights.max()))
        return Body(moved(self.pose(element), np.concatenate([bottom, top])))

    def pose(self, element: Entity) -> np.ndarray:
        """`map_from_element`, in metres."""
        model_from_element = get_local_placement(element.ObjectPlacement)
        model_from_element[:3, 3] *= self.metres_per_unit
        return self.map_from_model @ model_from_element

    def elevation(self, storey: Entity) -> float:
        """Metres, as the file states it. Its `Elevation` counts only if the storey has no placement."""
        unplaced = 0.0 if storey.ObjectPlacement else (storey.Elevation or 0.0) * self.metres_per_unit
        return float(self.pose(storey)[2, 3] + unplaced)


def representations(element: Entity) -> Sequence[Entity]:
    return element.Representation.Representations if element.Representation else ()


def _box_corners(element: Entity) -> np.ndarray:
    """(n, 3) two opposite corners of each of the element's bounding boxes, in the file's unit."""
    corners = []
    for shape in representations(element):
        for item in shape.Items:
            if item.is_a("IfcBoundingBox"):
                low = np.array(item.Corner.Coordinates)
                corners += [low, low + np.array([item.XDim, item.YDim, item.ZDim])]
    return np.reshape(corners, (-1, 3))


def _edges(element: Entity, representation: Entity) -> np.ndarray:
    """(n, 2, 3), in metres in the element's own frame."""
    settings = ifcopenshell.geom.settings()
    settings.set("dimensionality", ifcopenshell.ifcopenshell_wrapper.CURVES_SURFACES_AND_SOLIDS)
    with suppress(RuntimeError):
        shape: Any = ifcopenshell.geom.create_shape(settings, element, representation)
        return np.reshape(shape.geometry.verts, (-1, 3))[np.array(shape.geometry.edges, int).reshape(-1, 2)]
    return np.empty((0, 2, 3))


def _own_properties(ifc: ifcopenshell.file) -> dict[int, dict[str, Any]]:
    """Our two property sets, by the number of their element. One pass is much quicker than asking each element."""
    found: dict[int, dict[str, Any]] = defaultdict(dict)
    for property_set in ifc.by_type("IfcPropertySet"):
        if property_set.Name in (ELEMENT_PSET, OBSERVATION_PSET):
            values = get_property_definition(property_set)
            for element in get_elements_by_pset(property_set):
                found[element.id()] |= values
    return found


def _with_parts(elements: Iterable[Entity]) -> list[Entity]:
    """The elements and all that they are made of. Railings would only widen a stair, and are left out."""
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
    if not data.isascii():  # Some programs write accents unescaped, and the parser would drop them.
        data = re.sub(r"[^\0-\x7f]+", code_points, data)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "model.ifc").write_bytes(data.encode())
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
        names = [name for name in archive.namelist() if name.lower().endswith(".ifc") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} .ifc files. Unzip it, and name the one to read.")
        check(archive.getinfo(names[0]).file_size)
        return archive.read(names[0])
