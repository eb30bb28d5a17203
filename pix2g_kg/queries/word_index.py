"""Look-ups by words in one graph, and where its nodes lie relative to each other."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from pix2g_kg.queries.phrases import Phrase, words_in
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import RELATIONSHIPS
from pix2g_kg.schema.vocabulary import PLACES, object_type, place_type, singulars

SHORTEST_PREFIX = 4
"""Letters from which the start of a word finds it: 'meet' finds 'meeting', but 'car' does not find 'carpet'."""
NEAR = 1.5
"""Metres between two things, less half of their lengths, within which one is near the other."""
_TO_ROOMS = {name for name, kind in RELATIONSHIPS.items() if all(start != end == "Room" for start, end in kind.ends)}
"""The relationships by which a door, wall or robot belongs to a room."""
_EVERYDAY = {"floor": "storey", "level": "storey", "story": "storey", "lift": "elevator", "doorway": "door"}
"""For the labels and types that the vocabulary of objects and rooms does not cover."""


class WordIndex:
    """The nodes of one unchanging graph by label, type, name, number and tag, in the order in which they were made."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._nodes = [graph.nodes[uid] for uid in sorted(sorted(graph.nodes), key=len)]
        self._by_kind: dict[str, list[Node]] = defaultdict(list)
        for node in self._nodes:
            # A scene has the type of the room that it lies in, and would only repeat it.
            kinds = {node.label.lower(), node["type"]} if node.label != "Scene" else {"scene"}
            kinds.add(node["name"].casefold())
            if "tags" in node.props or "number" in node.props:
                given = (*node.props.get("tags", ()), node.props.get("number", ""))
                kinds.update(" ".join(words_in(text)) for text in given)
            for kind in kinds:
                self._by_kind[kind].append(node)

    def by_uid(self, uid: str) -> Node | None:
        """With or without its site."""
        site = self._nodes[0]["site"] if self._nodes else ""
        return self.graph.nodes.get(uid) or self.graph.nodes.get(f"{site}:{uid}")

    def of_kind(self, noun: str) -> list[Node]:
        """'toilet' is an object and a kind of room, and both are found."""
        return self.of_kinds(kinds_of(noun))

    def of_kinds(self, kinds: Iterable[str]) -> list[Node]:
        return list({node.uid: node for kind in kinds for node in self._by_kind.get(kind, ())}.values())

    def holders(self, text: str, labels: tuple[str, ...]) -> set[str] | None:
        """The uids of the nodes with one of the labels that the text names. None if it could name none."""
        phrase = Phrase.of(text)
        nodes = self.of_kind(phrase.text) or self.described_as(phrase.words) if phrase.words else []
        uids = {node.uid for node in nodes if node.label in labels}
        return uids if uids or place_type(phrase.text) in PLACES else None

    def described_as(self, words: Iterable[str], among: list[Node] | None = None) -> list[Node]:
        """The nodes that have every one of the words in their name, type, state, note or tags."""
        texts = self._descriptions if among is None else [(node, _description(node)) for node in among]
        for word in words:
            forms = singulars(word)
            stem = word[:-3] if len(forms) > 1 else word  # What every form starts with.
            texts = [(node, text) for node, text in texts if stem in text and _has_word(text, forms)]
        return [node for node, _ in texts]

    @cached_property
    def _descriptions(self) -> list[tuple[Node, str]]:
        return [(node, _description(node)) for node in self._nodes]


def lies_in(graph: Graph, node: Node, holders: set[str]) -> bool:
    return not holders.isdisjoint(holders_of(graph, node))


def holders_of(graph: Graph, node: Node) -> Iterator[str]:
    """The uids of the node, and of all that it is in, stands on, bounds or opens into."""
    yield node.uid
    for edge in graph.touching(node.uid):
        if edge.type == "CONTAINS" and edge.end == node.uid:
            yield from holders_of(graph, graph.nodes[edge.start])
        elif edge.type == "RESTS_ON" and edge.start == node.uid:
            yield edge.end
        elif edge.type in _TO_ROOMS and edge.start == node.uid:
            yield from holders_of(graph, graph.nodes[edge.end])


def near_to(nodes: list[Node], others: list[Node]) -> list[Node]:
    """Those of the nodes that are near one of the others, the nearest first."""
    from scipy.spatial import KDTree

    if not (nodes and others):
        return []
    # A thing is its own nearest neighbour if it is in both lists, so two are looked at.
    nearest = KDTree([other.position for other in others]).query([node.position for node in nodes], k=2)[1]
    gaps = [
        min(
            (_gap(node, others[row]) for row in rows if row < len(others) and others[row] is not node), default=math.inf
        )
        for node, rows in zip(nodes, nearest.tolist(), strict=True)
    ]
    return [nodes[row] for row in sorted(range(len(nodes)), key=gaps.__getitem__) if gaps[row] < NEAR]


def _gap(first: Node, second: Node) -> float:
    lengths = (node.props.get("size_x", node.props.get("width", 0.0)) for node in (first, second))
    return math.dist(first.position, second.position) - sum(lengths) / 2


def kinds_of(noun: str) -> list[str]:
    """The labels, types and tags that a noun may stand for."""
    forms = [_EVERYDAY.get(form, form) for form in singulars(noun)]
    return list(dict.fromkeys([object_type(noun), place_type(noun), *forms]))


def _description(node: Node) -> str:
    props = node.props
    kind = props["type"] if node.label != "Scene" else ""
    texts = props["name"], kind, props.get("state", ""), props.get("note", ""), *props.get("tags", ())
    return " ".join(texts).casefold()


def _has_word(text: str, forms: tuple[str, ...]) -> bool:
    prefix = forms[0] if len(forms[0]) >= SHORTEST_PREFIX else None
    return any(word in forms or (prefix and word.startswith(prefix)) for word in words_in(text))
