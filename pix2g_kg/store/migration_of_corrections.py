"""Format 1 wrote an operator's corrections into the measured graph. Format 2 keeps what each one covers."""

from __future__ import annotations

from typing import Any

import shapely

from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.shapes import footprint, shape_of

Plain = dict[str, Any]
_SEAM = 0.03
"""Metres from the line of a split within which the edges of its parts lie."""
_SPOT = 0.1
"""Metres around the spot of a merged room, which is all that format 1 kept of it."""


def correction_records(state: Plain, graph: Graph, deleted: Plain, counters: dict[str, int]) -> Plain:
    """The new entries of the state. `deleted` holds the centres of deleted objects, by uid."""
    entries: Plain = {"corrections/count": state["count"]}
    taken: set[str] = set()  # The nodes that later splits made.
    for old in reversed(state["records"]):
        record = {name: old[name] for name in ("id", "time", "correction")}
        record["anchors"] = {
            uid: old["before"] | {"level": old["level"], "newest": counters.get(uid.split(":")[1].capitalize(), 0)} | at
            for uid, at in _places(old, graph, deleted).items()
        }
        record["is_in_measured_graph"] = old["correction"]["kind"] in ("merge", "split", "delete")
        if old["correction"]["kind"] == "merge":
            record["correction"]["uids"] = sorted(record["anchors"], key=lambda uid: uid not in graph.nodes)
        if old["correction"]["kind"] == "split":
            record |= _split(old, graph, taken)
        if old is state["records"][0]:
            pinned = state["pins"].keys() & graph.nodes.keys()
            record["undo"] = {"nodes": {uid: _as_measured(graph.nodes[uid], state) for uid in pinned}}
        entries[f"corrections/record/{old['id']}"] = record
    return entries


def _places(old: Plain, graph: Graph, deleted: Plain) -> dict[str, Plain]:
    correction, anchor = old["correction"], shapely.from_wkt(old["anchor"])
    if correction["kind"] == "merge":
        spots = zip(dict.fromkeys(correction["uids"]), shapely.get_parts(anchor), strict=True)
        return {uid: {"shape": spot.buffer(_SPOT, 1).wkt, "z": 0.0} for uid, spot in spots}
    uid = correction["uid"]
    if uid in deleted:
        x, y, z = deleted[uid]
        return {uid: {"shape": shapely.Point(x, y).wkt, "z": z}}
    node = graph.nodes.get(uid)
    if node and anchor.area == 0:
        return {uid: {"shape": shape_of(node).wkt, "z": node["z"]}}
    return {uid: {"shape": "" if anchor.is_empty else (anchor if anchor.area else anchor.buffer(_SPOT)).wkt, "z": 0.0}}


def _split(old: Plain, graph: Graph, taken: set[str]) -> Plain:
    """The cut as loop closures have left it, with the part that keeps the uid on its left, and the other parts."""
    cut, room = shapely.from_wkt(old["anchor"]), graph.nodes.get(old["correction"]["uid"])
    start, end = shapely.get_coordinates(cut)[[0, -1]].tolist()
    if room is None:
        return {"correction": old["correction"] | {"start": start, "end": end}}
    if not shapely.LinearRing([start, end, room.position[:2]]).is_ccw:
        start, end = end, start
    near = [node for storey in graph.sources(room.uid, "CONTAINS") for node in graph.targets(storey.uid, "CONTAINS")]
    seam = cut.buffer(_SEAM)
    parts = [node.uid for node in near if node.label == "Room" and (footprint(node).boundary & seam).length > 0.5]
    ways = [node.uid for node in near if node.label == "Door" and seam.contains(shape_of(node).centroid)]
    uids = [uid for uid in parts + ways if uid != room.uid and uid not in taken]
    taken.update(uids)
    return {"correction": old["correction"] | {"start": start, "end": end}, "uids": uids}


def _as_measured(node: Node, state: Plain) -> Node:
    pins, props = state["pins"][node.uid], dict(node.props)
    first: Plain = next((old["before"] for old in state["records"] if old["correction"].get("uid") == node.uid), {})
    if "no_go" in pins:
        props["no_go"] = False
    if "type" in pins:
        props["type"] = first.get("type", UNKNOWN)
        props |= {"confidence": 0.0} if node.label == "Room" else {}
    if node.label in ("Room", "Object", "Door") and "design_id" not in props:
        kind = node.label if props["type"] == UNKNOWN else props["type"]
        props["name"] = f"{kind.capitalize()} {node.uid.rpartition(':')[2]}"
    else:
        props["name"] = first.get("name", props["name"])
    return Node(node.label, props)
