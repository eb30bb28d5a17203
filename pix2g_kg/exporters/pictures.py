"""The `picture` operation. It is no method of `Questions` because plans are drawn here, above the queries."""

from __future__ import annotations

import base64
from typing import Annotated, Literal

from annotated_types import MaxLen
from typing_extensions import TypedDict

from pix2g_kg.queries.questions import Questions
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node


class Picture(TypedDict):
    """`data` is the image file in base64. `note` says what it shows."""

    uid: str
    media_type: Literal["image/jpeg", "image/png"]
    data: str
    note: str


class Pictures(Questions):
    def picture(self, uid: Annotated[str, MaxLen(200), "A uid, a name, or a phrase for its best match."]) -> Picture:
        """An object's best photograph, or the plan of a room or storey."""
        from pix2g_kg.queries.looks import photo_of

        atlas = self._atlas()
        node = atlas.nodes(uid)[0]
        if photo := photo_of(self.reader, node):
            note = f"The best photograph of {node['name']}."
            return {"uid": node.uid, "media_type": "image/jpeg", "data": base64.b64encode(photo).decode(), "note": note}
        from pix2g_kg.exporters.plan.picture import plan_picture

        drawn = _space_around(atlas.graph, atlas.room_of(node) or node)
        note = f"The plan of {drawn['name']}."
        if drawn is not node:
            note = f"There is no photograph of {node['name']}. This is the plan of {drawn['name']}."
        plan = base64.b64encode(plan_picture(atlas.graph, drawn)).decode()
        return {"uid": node.uid, "media_type": "image/png", "data": plan, "note": note}


def _space_around(graph: Graph, node: Node) -> Node:
    """The room or storey whose plan shows the node."""
    if node.label in ("Room", "Storey"):
        return node
    if (parent := graph.parent(node.uid)) and parent.label == "Storey":
        return parent
    storeys = ", ".join(storey["name"] for storey in graph.labelled("Storey")[:8])
    raise InputError(f"No one plan shows {node['name']}. Name an object, a room or a storey, such as: {storeys}.")
