"""A correction as the site keeps it."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec import Struct, field

from pix2g_kg.mapping.corrections.kinds import AnyCorrection
from pix2g_kg.mapping.corrections.operations import OPERATIONS
from pix2g_kg.mapping.draft import Patch


class Anchor(Struct):
    """Where a node was when a correction named it. By this it is found again after mapping has replaced it."""

    name: str
    type: str
    level: int
    shape: str
    """WKT in plan. Empty once the correction that made the node has been undone."""
    z: float
    newest: int
    """The number of the newest uid of its label then. Older nodes stood beside it, so they are not it."""
    area: float = 0.0
    """Of a room as the operator saw it. `shape` leaves out what a merge had added."""


class Record(Struct):
    id: int
    time: float
    correction: AnyCorrection
    anchors: dict[str, Anchor] = {}
    """By uid."""
    uids: list[str] = []
    """Those of the nodes that it makes, which are the same each time that it is applied."""
    undo: Patch = field(default_factory=Patch)
    """The part of the graph that it covers."""
    in_force: bool = True
    is_overruled: bool = False
    """Later corrections have left nothing of it."""
    summary: str = ""
    position: tuple[float, float, float] | None = None
    is_in_measured_graph: bool = False
    """Format 1 merged, split and deleted in the measured graph itself. To undo that takes an update of the place."""

    def entry(self) -> dict[str, Any]:
        """As `corrections` lists it."""
        was = next(({"name": anchor.name, "type": anchor.type} for anchor in self.anchors.values()), {})
        summary = f"Overruled by a later correction: {self.summary}" if self.is_overruled else self.summary
        state = {"summary": summary, "in_force": self.in_force and not self.is_overruled}
        head = {"id": self.id, "operation": OPERATIONS[type(self.correction)], **msgspec.to_builtins(self.correction)}
        return head | state | {"position": self.position and list(self.position), "was": was}
