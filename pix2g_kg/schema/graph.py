"""Nodes, edges, the deltas that change them, and the graph that results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from pix2g_kg.schema.model import LABELS

_LABELS_IN_UIDS = {label.lower(): label for label in LABELS}
EdgeKey = tuple[str, str, str]
"""Start uid, relationship type, end uid. No two edges share a key."""


class Node(Struct, frozen=True):
    """`props` holds every property, `uid` included. An unset property is absent, never None."""

    label: str
    props: dict[str, Any]

    @property
    def uid(self) -> str:
        return self.props["uid"]

    @property
    def position(self) -> tuple[float, float, float]:
        return self.props["x"], self.props["y"], self.props["z"]

    def __getitem__(self, name: str) -> Any:
        return self.props[name]


class Edge(Struct, frozen=True):
    start: str
    type: str
    end: str
    props: dict[str, Any] = {}

    @property
    def key(self) -> EdgeKey:
        return self.start, self.type, self.end


class GraphDelta(Struct, frozen=True, kw_only=True):
    """One atomic change, safe to apply twice. Deltas of a site are numbered from 1 without gaps.

    Removals apply first, and a removed node takes its edges along. Each of `nodes` and `edges` then replaces
    the whole of its namesake. Every delta also sets `last_delta` on the `Site` node to `seq`.
    """

    site: str
    seq: int
    time: float
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    removed_nodes: tuple[str, ...] = ()
    removed_edges: tuple[EdgeKey, ...] = ()


def label_of(uid: str) -> str:
    """A uid reads `<site>:<label in lower case>:<number>`, so stores can find a node by its label's index."""
    return _LABELS_IN_UIDS[uid.split(":")[1]]


def number_of(uid: str) -> int:
    return int(uid.rpartition(":")[2])


class Graph:
    """One site's graph in memory, indexed by label and by the ends of each edge."""

    def __init__(self, nodes: Iterable[Node] = (), edges: Iterable[Edge] = (), seq: int = 0) -> None:
        self.seq = seq
        self.nodes: dict[str, Node] = {}
        self.edges: dict[EdgeKey, Edge] = {}
        self._labelled: dict[str, dict[str, Node]] = defaultdict(dict)
        self._touching: dict[str, dict[EdgeKey, Edge]] = {}
        for node in nodes:
            self.put_node(node)
        for edge in edges:
            self.put_edge(edge)

    def apply(self, delta: GraphDelta) -> None:
        for key in delta.removed_edges:
            self.remove_edge(key)
        for uid in delta.removed_nodes:
            self.remove_node(uid)
        for node in delta.nodes:
            self.put_node(node)
        for edge in delta.edges:
            self.put_edge(edge)
        for site in self.labelled("Site"):
            self.put_node(Node("Site", site.props | {"last_delta": delta.seq}))
        self.seq = delta.seq

    def after(self, deltas: Iterable[GraphDelta]) -> Graph:
        """A new graph, which shares what the deltas leave alone. This one stays as it is, for other threads."""
        result = Graph(seq=self.seq)
        result.nodes, result.edges, result._touching = self.nodes.copy(), self.edges.copy(), self._touching.copy()
        result._labelled.update({label: nodes.copy() for label, nodes in list(self._labelled.items())})
        for delta in deltas:
            keys = [*delta.removed_edges, *(edge.key for edge in delta.edges)]
            keys += [edge.key for uid in delta.removed_nodes for edge in result.touching(uid)]
            for uid in {uid for start, _, end in keys for uid in (start, end) if uid in result.nodes}:
                result._touching[uid] = result._touching[uid].copy()
            result.apply(delta)
        return result

    def since(self, earlier: Graph, site: str, time: float = 0.0) -> GraphDelta:
        """The one delta that turns `earlier` into this graph."""
        return GraphDelta(
            site=site,
            seq=self.seq,
            time=time,
            nodes=tuple(node for uid, node in self.nodes.items() if earlier.nodes.get(uid) != node),
            edges=tuple(edge for key, edge in self.edges.items() if earlier.edges.get(key) != edge),
            removed_nodes=tuple(uid for uid in earlier.nodes if uid not in self.nodes),
            removed_edges=tuple(key for key in earlier.edges if key not in self.edges),
        )

    def put_node(self, node: Node) -> None:
        self.nodes[node.uid] = self._labelled[node.label][node.uid] = node
        self._touching.setdefault(node.uid, {})

    def put_edge(self, edge: Edge) -> None:
        key = edge.key
        self.edges[key] = self._touching[edge.start][key] = self._touching[edge.end][key] = edge

    def remove_node(self, uid: str) -> None:
        if node := self.nodes.pop(uid, None):
            for key in list(self._touching[uid]):
                self.remove_edge(key)
            del self._labelled[node.label][uid], self._touching[uid]

    def remove_edge(self, key: EdgeKey) -> None:
        if edge := self.edges.pop(key, None):
            self._touching[edge.start].pop(key, None)
            self._touching[edge.end].pop(key, None)

    def labelled(self, label: str) -> list[Node]:
        return list(self._labelled[label].values())

    def touching(self, uid: str) -> Iterator[Edge]:
        """Every edge that starts or ends at the node."""
        return iter(self._touching.get(uid, {}).values())

    def targets(self, uid: str, relationship: str, label: str | None = None) -> list[Node]:
        """The nodes that `uid` points at."""
        ends = (self.nodes[e.end] for e in self.touching(uid) if e.type == relationship and e.start == uid)
        return [node for node in ends if label in (None, node.label)]

    def sources(self, uid: str, relationship: str, label: str | None = None) -> list[Node]:
        """The nodes that point at `uid`."""
        starts = (self.nodes[e.start] for e in self.touching(uid) if e.type == relationship and e.end == uid)
        return [node for node in starts if label in (None, node.label)]

    def parent(self, uid: str) -> Node | None:
        return next(iter(self.sources(uid, "CONTAINS")), None)
