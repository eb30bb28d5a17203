"""Holds the graph of a design model while it is being read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import shapely

from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.exporters.ifc.model import FLAGS, RATIOS, TEXTS
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.shapes import ShapeIndex
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import LABELS

NEAR_BUILDING = 5.0
"""Metres from a building beyond which a wall or an object belongs to the garden."""
BUILDINGS_LEVEL = -1
"""Buildings are on no storey, so the shape index keeps them on a level of their own."""
_EXPORTED = FLAGS | RATIOS | TEXTS | {"type": "Type", "sightings": "Sightings", "note": "Note", "tags": "Tags"}
"""The node properties that are read back from an export of pix2g, with their names there."""


class Level(NamedTuple):
    """A storey of one building. Its number is its level in the shape index."""

    number: int
    uid: str
    elevation: float
    ceiling: float


class GraphBuilder:
    def __init__(self, file: ModelFile, site: str) -> None:
        self.file = file
        self.draft = GraphDraft(site)
        self.graph = self.draft.graph
        self.index = ShapeIndex()
        self.levels: list[Level] = []
        self.room_uids: dict[Entity, str] = {}
        """By IfcSpace."""

    def add(self, label: str, element: Entity | None, parent: str | None, level: Level | None, /, **props: Any) -> Node:
        """A new node for the element, if there is one. With a `level` it also goes into the shape index."""
        uid = self.draft.new_uid(label)
        if element is not None:
            props = {"name": (element.Name or "").strip()} | props | self._stated_properties(label, element)
        self.draft.put(label, uid, **props)
        if parent:
            self.draft.set_parent(uid, parent)
        if level:
            self.index.add(self.graph.nodes[uid], level.number)
        return self.graph.nodes[uid]

    def levels_around(self, shape: shapely.Geometry) -> list[Level]:
        """The storeys of the building that the shape lies in or beside, lowest first."""
        buildings = self.index.near("Building", BUILDINGS_LEVEL, shape, NEAR_BUILDING)
        nearest = min(buildings, key=lambda uid: buildings[uid].distance(shape), default=None)
        return [level for level in self.levels if (nearest, "CONTAINS", level.uid) in self.graph.edges]

    def rooms_bounded_by(self, element: Entity, nearby: Iterable[str]) -> list[str]:
        """Our own space boundaries are exact. Other programs often list too many spaces or none, so `nearby` counts."""
        if self.file.is_own_export and self.file.own_properties(element):
            return self._rooms(boundary.RelatingSpace for boundary in element.ProvidesBoundaries)
        return list(nearby)

    def room_containing(self, element: Entity) -> str | None:
        """The room that the file says the element is in."""
        rooms = self._rooms(containment.RelatingStructure for containment in element.ContainedInStructure)
        return rooms[-1] if rooms else None

    def _rooms(self, spaces: Iterable[Entity]) -> list[str]:
        return [self.room_uids[space] for space in spaces if space in self.room_uids]

    def _stated_properties(self, label: str, element: Entity) -> dict[str, Any]:
        stated = {"design_id": element.GlobalId}
        if self.file.is_own_export:
            exported = self.file.own_properties(element)
            stated |= {name: exported[title] for name, title in _EXPORTED.items() if exported.get(title) is not None}
        return {name: value for name, value in stated.items() if name in LABELS[label].properties}
