"""The graph of a design model while it is being read."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import shapely

from pix2g_kg.design.model_file import Entity, ModelFile, own_properties
from pix2g_kg.exporters.ifc.model import FLAGS, RATIOS, TEXTS
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.shapes import ShapeIndex
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import LABELS

_RESTORED = FLAGS | RATIOS | TEXTS | {"type": "Type", "sightings": "Sightings", "note": "Note", "tags": "Tags"}


class Level(NamedTuple):
    """A storey of one building. Its number is its level in the shape index."""

    number: int
    uid: str
    elevation: float
    ceiling: float


class Sketch:
    def __init__(self, file: ModelFile, site: str) -> None:
        self.file = file
        self.draft = GraphDraft(site)
        self.graph = self.draft.graph
        self.index = ShapeIndex()
        self.levels: list[Level] = []
        self.rooms: dict[int, str] = {}
        """Uids by the number of their IfcSpace."""
        self.is_ours = any(map(own_properties, file.all("IfcSite"))) and bool(file.all("IfcRelSpaceBoundary"))
        """The file is an export of pix2g, whose space boundaries say all there is about ways between rooms."""

    def add(self, label: str, element: Entity | None, parent: str | None, level: Level | None, /, **props: Any) -> Node:
        uid, allowed = self.draft.new_uid(label), LABELS[label].properties
        if element is not None:
            props.setdefault("name", (element.Name or "").strip())
            if "design_id" in allowed:
                props["design_id"] = element.GlobalId
            own = own_properties(element) if self.is_ours else {}
            props |= {name: own[key] for name, key in _RESTORED.items() if name in allowed and own.get(key) is not None}
        self.draft.put(label, uid, **props)
        if parent:
            self.draft.set_parent(uid, parent)
        if level:
            self.index.add(self.graph.nodes[uid], level.number)
        return self.graph.nodes[uid]

    def levels_around(self, shape: shapely.Geometry, reach: float) -> list[Level]:
        """The storeys of the building that the shape lies in or beside."""
        buildings = self.index.near("Building", -1, shape, reach)
        nearest = min(buildings, key=lambda uid: buildings[uid].distance(shape), default=None)
        return [level for level in self.levels if (nearest, "CONTAINS", level.uid) in self.graph.edges]

    def rooms_of(self, element: Entity, nearby: Iterable[str]) -> list[str]:
        """Our own space boundaries are exact. Others' often list too many spaces or none, so `nearby` counts."""
        if not (self.is_ours and own_properties(element)):
            return list(nearby)
        spaces = (tie.RelatingSpace.id() for tie in element.ProvidesBoundaries)
        return [self.rooms[space] for space in spaces if space in self.rooms]
