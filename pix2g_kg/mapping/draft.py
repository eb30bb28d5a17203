"""The graph while the mapper edits it. Edits that only jitter are dropped; the rest become one delta."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import shapely
from msgspec import Struct

from pix2g_kg.schema.graph import Edge, EdgeKey, Graph, GraphDelta, Node, label_of, number_of
from pix2g_kg.schema.model import LABELS, UNKNOWN

JITTER = 0.02
"""Metres. Geometry that moved less than this is not rewritten."""
QUIET_TIME = 30.0
"""Seconds of data time between rewrites of a node for the sake of `_RESTLESS` properties alone."""
_RESTLESS = frozenset({"last_seen", "confidence", "sightings"})
_TOLERANCE = {"m": JITTER, "rad": 0.02, "m2": math.inf, "": 0.03}
"""By unit. An area follows its footprint, so it never counts as a change by itself."""
_NAMED_BY_TYPE = frozenset({"Room", "Object", "Door", "Stair"})


class Patch(Struct):
    """The state of some nodes and edges. None is one that does not exist."""

    nodes: dict[str, Node | None] = {}
    edges: dict[EdgeKey, Edge | None] = {}


class GraphDraft:
    """`graph` always shows the edits so far. `now` is the data's time, and stamps `first_seen` and `last_seen`."""

    def __init__(self, site: str, graph: Graph | None = None, counters: dict[str, int] | None = None) -> None:
        self.site = site
        self.graph = graph or Graph()
        self.counters = {} if counters is None else counters
        for node in () if self.counters else self.graph.nodes.values():  # A design's uids were not counted here.
            self.counters[node.label] = max(self.counters.get(node.label, 0), number_of(node.uid))
        self.now = 0.0
        self.latest = 0.0
        """Time of the last delta. Robots' clocks differ, and the log must not run backwards."""
        self._undo = Patch()
        """What the edits since `take_undo` replaced."""
        self._published = Patch()
        """What the earlier edits since `take_delta` replaced."""
        self._own_uids: list[str] | None = None
        self._spare_uids: list[str] = []

    def new_uid(self, label: str) -> str:
        for uid in self._spare_uids:
            if label_of(uid) == label and uid not in self.graph.nodes:
                self._spare_uids.remove(uid)
                return uid
        self.counters[label] = self.counters.get(label, 0) + 1
        uid = f"{self.site}:{label.lower()}:{self.counters[label]}"
        if self._own_uids is not None:
            self._own_uids.append(uid)
        return uid

    @contextmanager
    def repeating(self, time: float, uids: list[str]) -> Iterator[None]:
        """For edits that are made again and again: new nodes get this time, and the uids that they got before."""
        now = self.now
        self.now, self._own_uids, self._spare_uids = time, uids, list(uids)
        try:
            yield
        finally:
            self.now, self._own_uids, self._spare_uids = now, None, []

    def put(self, label: str, uid: str, **props: Any) -> bool:
        """Creates the node or updates the given properties (None unsets one). Returns whether it was rewritten.

        `site`, `type`, `first_seen` and `last_seen` have defaults, and the name follows the type ("Chair 7").
        """
        old, new = self.graph.nodes.get(uid), self._updated(label, uid, props)
        if old and not _differs(label, old.props, new.props):
            return False
        self._set_node(uid, new)
        return True

    def overrule(self, uid: str, **props: Any) -> None:
        """Like `amend`, but however small the change is."""
        node = self.graph.nodes[uid]
        self._set_node(uid, self._updated(node.label, uid, {"last_seen": node["last_seen"]} | props))

    def amend(self, uid: str, **props: Any) -> bool:
        """Like `put` for a node that exists, but without counting as a sighting of it."""
        node = self.graph.nodes[uid]
        return self.put(node.label, uid, last_seen=node["last_seen"], **props)

    def has_moved(self, uid: str) -> bool:
        """Since `take_undo` or the last delta."""
        before = self._undo.nodes.get(uid, self.graph.nodes[uid])
        return before is None or before.position != self.graph.nodes[uid].position

    def retire(self, uid: str, successor: str | None = None) -> None:
        """Removes the node and its edges. The successor, which must exist, lists it in `former_uids`."""
        node = self.graph.nodes.get(uid)
        if node is None:
            return
        was_published = self._undo.nodes.get(uid, node) is not None
        for edge in list(self.graph.touching(uid)):
            self.remove_edge(*edge.key)
        self._set_node(uid, None)
        former = [*node.props.get("former_uids", []), *([uid] if was_published else [])]
        if successor and former:
            self.amend(successor, former_uids=[*self.graph.nodes[successor].props.get("former_uids", []), *former])

    def add_edge(self, start: str, relationship: str, end: str, **props: Any) -> None:
        edge = Edge(start, relationship, end, props)
        old = self.graph.edges.get(edge.key)
        if old and all(_close(old.props.get(name), value, JITTER) for name, value in props.items()):
            return
        self._set_edge(edge.key, edge)

    def remove_edge(self, start: str, relationship: str, end: str) -> None:
        self._set_edge((start, relationship, end), None)

    def link(self, start: str, relationship: str, ends: Iterable[str] | Mapping[str, dict[str, Any]]) -> None:
        """Makes `ends` the only targets of this relationship from `start`. A mapping gives each edge's properties."""
        wanted = ends if isinstance(ends, Mapping) else {end: {} for end in ends}
        for node in self.graph.targets(start, relationship):
            if node.uid not in wanted:
                self.remove_edge(start, relationship, node.uid)
        for end, props in wanted.items():
            self.add_edge(start, relationship, end, **props)

    def set_parent(self, uid: str, parent: str) -> None:
        """Hangs the node in the `CONTAINS` tree."""
        if (parent, "CONTAINS", uid) not in self.graph.edges:
            if old := self.graph.parent(uid):
                self.remove_edge(old.uid, "CONTAINS", uid)
            self.add_edge(parent, "CONTAINS", uid)

    def take_undo(self) -> Patch:
        """The patch that takes back all edits since the last call, or since the last delta."""
        undo, self._undo = self._undo, Patch()
        for uid, node in undo.nodes.items():
            self._published.nodes.setdefault(uid, node)
        for key, edge in undo.edges.items():
            self._published.edges.setdefault(key, edge)
        return undo

    def restore(self, patch: Patch) -> Patch:
        """Applies a patch, and returns the one that takes it back."""
        self.take_undo()
        for key in patch.edges:
            self._set_edge(key, None)
        for uid, node in patch.nodes.items():
            self._set_node(uid, node)
        for key, edge in patch.edges.items():
            self._set_edge(key, edge)
        return self.take_undo()

    def holds(self, patch: Patch) -> bool:
        """The graph is as the patch says."""
        nodes_agree = all(self.graph.nodes.get(uid) == node for uid, node in patch.nodes.items())
        return nodes_agree and all(self.graph.edges.get(key) == edge for key, edge in patch.edges.items())

    def take_delta(self) -> GraphDelta | None:
        """All edits since the last call, or None if they add up to nothing."""
        self.take_undo()
        nodes, edges, before = self.graph.nodes, self.graph.edges, self._published
        delta = GraphDelta(
            site=self.site,
            seq=self.graph.seq + 1,
            time=max(self.latest, self.now),
            nodes=tuple(nodes[u] for u, old in before.nodes.items() if u in nodes and nodes[u] != old),
            edges=tuple(edges[k] for k, old in before.edges.items() if k in edges and edges[k] != old),
            removed_nodes=tuple(u for u, old in before.nodes.items() if old and u not in nodes),
            removed_edges=tuple(k for k, old in before.edges.items() if old and k not in edges),
        )
        self._published = Patch()
        if not (delta.nodes or delta.edges or delta.removed_nodes or delta.removed_edges):
            return None
        self.latest = delta.time
        self.graph.apply(GraphDelta(site=self.site, seq=delta.seq, time=delta.time))
        return delta

    def _updated(self, label: str, uid: str, props: dict[str, Any]) -> Node:
        old = self.graph.nodes.get(uid)
        fresh = {"uid": uid, "site": self.site, "type": UNKNOWN, "first_seen": self.now}
        new: dict[str, Any] = (old.props if old else fresh) | {"last_seen": self.now} | props
        keeps_its_name = old and "name" not in props and not has_default_name(old)
        if not keeps_its_name and not props.get("name"):
            new["name"] = _default_name(label, new)
        new["last_seen"] = max(new["last_seen"], new["first_seen"])
        return Node(label, {name: _plain(label, name, value) for name, value in new.items() if value is not None})

    def _set_node(self, uid: str, node: Node | None) -> None:
        self._undo.nodes.setdefault(uid, self.graph.nodes.get(uid))
        if node:
            self.graph.put_node(node)
        else:
            self.graph.remove_node(uid)

    def _set_edge(self, key: EdgeKey, edge: Edge | None) -> None:
        self._undo.edges.setdefault(key, self.graph.edges.get(key))
        if edge:
            self.graph.put_edge(edge)
        else:
            self.graph.remove_edge(key)


def has_default_name(node: Node) -> bool:
    return node["name"] == _default_name(node.label, node.props)


def _default_name(label: str, props: dict[str, Any]) -> str:
    if label == "Storey":
        return f"Level {props['level']}"
    kind = props["type"] if label in _NAMED_BY_TYPE and props["type"] != UNKNOWN else label
    return f"{kind.capitalize()} {number_of(props['uid'])}"


def _plain(label: str, name: str, value: Any) -> Any:
    """The value as its built-in type, so that numpy's never reach a store. Measures keep a tenth of a millimetre."""
    spec = LABELS[label].properties[name]
    match spec.kind:
        case "float":
            return float(value) if spec.unit == "s" else round(float(value), 4) + 0.0
        case "floats":
            return [float(item) for item in value]
        case "integer":
            return int(value)
        case "boolean":
            return bool(value)
    return value


def _close(old: Any, new: Any, tolerance: float) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return abs(old - new) < tolerance
    return old == new


def _differs(label: str, old: dict[str, Any], new: dict[str, Any]) -> bool:
    changed = [name for name in old.keys() | new.keys() if old.get(name) != new.get(name)]
    if changed and abs(new["last_seen"] - old["last_seen"]) >= QUIET_TIME:
        return True
    outlines = []
    for name in set(changed) - _RESTLESS:
        spec = LABELS[label].properties[name]
        if spec.kind == "string" and spec.unit and name in old and name in new:
            outlines.append(name)
        elif not _close(old.get(name), new.get(name), _TOLERANCE.get(spec.unit, 0.0)):
            return True
    return any(_has_moved(*shapely.from_wkt([old[name], new[name]])) for name in outlines)


def _has_moved(old: shapely.Geometry, new: shapely.Geometry) -> bool:
    # The area mostly tells, and spares a hall with hundreds of racks the slow distance.
    return abs(old.area - new.area) > JITTER * old.length or shapely.hausdorff_distance(old, new) >= JITTER
