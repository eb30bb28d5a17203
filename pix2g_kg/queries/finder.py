"""Which nodes a phrase means, and why there are none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pix2g_kg.queries.looks import Looks
from pix2g_kg.queries.phrases import Phrase, split_whereabouts, words_in
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import LABELS
from pix2g_kg.schema.vocabulary import ALIVE, OBJECTS, PERSON, PLACES, object_type, place_type, singulars

SHORTEST_PREFIX = 4
"""Letters from which the start of a word finds it: 'meet' finds 'meeting', but 'car' does not find 'carpet'."""
_EVERYDAY = {"floor": "storey", "level": "storey", "story": "storey", "lift": "elevator", "doorway": "door"}
"""For the labels and types that the vocabulary of objects and rooms does not cover."""


class Search(NamedTuple):
    nodes: list[Node]
    """The best first."""
    caveat: str = ""
    """What the phrase asked for that could not be checked, or how the matches came about."""


class Finder:
    """Safe across threads. It keeps its indexes for as long as it is asked about the same graph."""

    def __init__(self, reader: Reader) -> None:
        self._looks = Looks(reader)
        self._last_index: _Index | None = None

    def matching(self, graph: Graph, text: str) -> list[Node]:
        return self.search(graph, text).nodes

    def search(self, graph: Graph, text: str) -> Search:
        """Types come first, then names, notes and tags, then purposes, and last what objects look like."""
        index, phrase = self._index(graph), Phrase.of(text)
        if node := index.by_uid(text.strip().lower()):
            return Search([node])
        if not phrase.words:
            return Search([])
        if found := index.of_kind(" ".join(phrase.words)):
            return Search(found)
        if self._asks_for_people(phrase):
            return Search([room for room in graph.labelled("Room") if room.props.get("people")])
        if (parts := split_whereabouts(text)) and (holders := self._holders(index, parts[1])):
            search = self.search(graph, parts[0])
            return search._replace(nodes=[node for node in search.nodes if lies_in(graph, node, holders)])
        if found := index.described_as(phrase.words):
            return Search(found)
        for noun in phrase.nouns if not (phrase.wants_thing or phrase.wants_spot) else ():
            if found := index.of_kind(noun):
                return self._narrowed(index, phrase, found, phrase.details(noun))
        if found := _useful(index, phrase):
            return self._narrowed(index, phrase, found, [])
        if phrase.colour and not phrase.details():
            return Search([thing for thing in graph.labelled("Object") if thing.props.get("colour") == phrase.colour])
        return Search([])

    def why_not(self, graph: Graph, text: str) -> str:
        """Tells 'looked and not seen' from 'cannot see these'."""
        phrase, shown = Phrase.of(text), repr(text[:80])
        kinds = {kind for noun in phrase.nouns for kind in _kinds(noun)} | set(phrase.useful_types)
        not_seen = f"No {shown} has been seen, which does not show that there is none."
        if kinds & {label.lower() for label in LABELS} - {"object"} and not phrase.wants_spot:
            return f"The map has no {shown}, which does not show that there is none."
        if not (graph.labelled("Scene") or graph.labelled("Object")):
            return f"Cannot see {shown}: no name, note or tag fits, and no camera has looked for objects in this site."
        if self._asks_for_people(phrase):
            counted = sum("people" in room.props for room in graph.labelled("Room"))
            if not counted:
                return "Cannot see people: no detector that knows them has looked into a room."
            return f"Nobody was seen at the last look into {counted} room{'s' * (counted != 1)}."
        if kinds & ALIVE:
            return f"Cannot see {shown}: animals come and go, so they are not recorded."
        classes = self._looks.classes(graph)
        if kinds & {*classes, *PLACES, *(thing["type"] for thing in graph.labelled("Object"))}:
            return not_seen
        if not classes:
            return f"Perhaps cannot see {shown}: the detector has never reported one, and its classes are not known."
        return f"Cannot see {shown}: the detector does not look for these. The setting `classes` adds them."

    def _index(self, graph: Graph) -> _Index:
        index = self._last_index
        if index is None or index.graph is not graph:
            index = self._last_index = _Index(graph)
        return index

    @staticmethod
    def _asks_for_people(phrase: Phrase) -> bool:
        return object_type(" ".join(phrase.words)) == PERSON

    @staticmethod
    def _holders(index: _Index, text: str) -> set[str]:
        words = Phrase.of(text).words
        return {node.uid for node in index.of_kind(" ".join(words)) or index.described_as(words)}

    def _narrowed(self, index: _Index, phrase: Phrase, nodes: list[Node], details: list[str]) -> Search:
        """Of the nodes of the right type, those that fit the rest of the phrase."""
        caveat = ""
        if details and (described := index.described_as(details, nodes)):
            nodes = described
        elif details:
            caveat = f"Nothing recorded shows which of these fit {' '.join(details)!r}."
        if phrase.colour:
            if coloured := [node for node in nodes if node.props.get("colour") == phrase.colour]:
                return Search(coloured, caveat)
            nodes = [node for node in nodes if "colour" not in node.props]
            caveat = f"No image showed the colour of these. {caveat}" if nodes else ""
        return Search(nodes, caveat)


class _Index:
    """The nodes of one unchanging graph by label, type, name, number and tag, in the order in which they were made."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._nodes = sorted(graph.nodes.values(), key=lambda node: (len(node.uid), node.uid))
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
        return self.of_kinds(_kinds(noun))

    def of_kinds(self, kinds: Iterable[str]) -> list[Node]:
        return list({node.uid: node for kind in kinds for node in self._by_kind.get(kind, ())}.values())

    def described_as(self, words: Iterable[str], among: list[Node] | None = None) -> list[Node]:
        """The nodes that have every one of the words in their name, note or tags."""
        nodes = self._nodes if among is None else among
        texts = [(node, _description(node)) for node in nodes]
        for word in words:
            forms = singulars(word)
            likely = [(node, text) for form in forms for node, text in texts if form in text]
            texts = list({node.uid: (node, text) for node, text in likely if _has_word(text, forms)}.values())
        return [node for node, _ in texts]


def lies_in(graph: Graph, node: Node, holders: set[str]) -> bool:
    """Whether it is one of the holders, or is in one, stands on one or opens into one."""
    if node.uid in holders:
        return True
    return any(lies_in(graph, outer, holders) for outer in graph.sources(node.uid, "CONTAINS")) or any(
        other.uid in holders or (other.label == "Room" and lies_in(graph, other, holders))
        for relationship in ("RESTS_ON", "LOCATED_IN", "CONNECTS", "BOUNDS", "WINDOW_OF")
        for other in graph.targets(node.uid, relationship)
    )


def _kinds(noun: str) -> list[str]:
    """The labels, types and tags that a noun may stand for."""
    forms = [_EVERYDAY.get(form, form) for form in singulars(noun)]
    return list(dict.fromkeys([object_type(noun), place_type(noun), *forms]))


def _useful(index: _Index, phrase: Phrase) -> list[Node]:
    """'Something to eat' is no room, and 'somewhere to eat' is no apple."""
    types = phrase.useful_types
    if phrase.wants_thing:
        types = tuple(kind for kind in types if kind not in PLACES)
    elif phrase.wants_spot and any(kind in PLACES for kind in types):
        types = tuple(kind for kind in types if kind in PLACES or kind in OBJECTS)
    return index.of_kinds(types)


def _description(node: Node) -> str:
    props = node.props
    return f"{props['name']} {props.get('note', '')} {' '.join(props.get('tags', ()))}".casefold()


def _has_word(text: str, forms: tuple[str, ...]) -> bool:
    prefix = forms[0] if len(forms[0]) >= SHORTEST_PREFIX else None
    return any(word in forms or (prefix and word.startswith(prefix)) for word in words_in(text))
