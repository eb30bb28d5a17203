"""Which nodes a phrase means, and why there are none."""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

import numpy as np

from pix2g_kg.queries.looks import Looks
from pix2g_kg.queries.phrases import SPACES, Phrase, splits
from pix2g_kg.queries.reader import Reader
from pix2g_kg.queries.word_index import WordIndex, holders_of, kinds_of, lies_in, near_to
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import LABELS, UNKNOWN
from pix2g_kg.schema.vocabulary import ALIVE, OBJECTS, PERSON, PLACES, object_type, place_type, singulars

# These are logits of the phrase model, chosen on photographs of ADE20K and of houses.
LOOKS_LIKE = 6.0
"""The score from which an object of any type matches a phrase."""
LOOKS_LIKE_NOUN = 3.0
"""Likewise for the bare noun, once the whole phrase fits."""
LOOKS_USEFUL = 4.0
"""Likewise for a purpose that the table of uses lacks. None fits a photograph as well as a name does."""
OTHER_TYPE = 1.0
"""What it costs an object that the detector knows the noun, and gave it another type."""
RUNNERS_UP = 2.5
"""How far below the best an object may score and still be listed."""
DETAIL_GAIN, COLOUR_GAIN = 0.0, 1.0
"""What a detail must add to an object's score, and what a colour must add if its pixels have another name."""
COLOUR_VETO = -1.0
"""A colour that lowers the score by more than this does not fit, whatever the pixels say."""
KNOWN_BONUS = 2.0
"""What it is worth that the graph itself confirms a colour or a use."""

_DOOR_STATES = {"open": "open", "shut": "shut", "closed": "shut", "locked": "locked"}
_MAPPED = {label.lower() for label in LABELS} - {"object"}


class Search(NamedTuple):
    nodes: list[Node]
    """The best first."""
    unchecked: str = ""
    """The words of the phrase that nothing recorded could confirm, so that the nodes may not fit them."""
    by_look: bool = False
    """The nodes were chosen by what their photographs show."""


class Finder:
    """Safe across threads. It keeps its indexes for as long as it is asked about the same graph."""

    def __init__(self, reader: Reader) -> None:
        self._looks = Looks(reader)
        self._last_index: WordIndex | None = None

    def matching(self, graph: Graph, text: str) -> list[Node]:
        """Only nodes that are known to fit all of the phrase, as a robot may drive to one."""
        search = self.search(graph, text)
        return [] if search.unchecked else search.nodes

    def search(self, graph: Graph, text: str) -> Search:
        """Types come first, then names, notes and tags, then purposes, and last what objects look like."""
        index, phrase = self._index(graph), Phrase.of(text)
        if node := index.by_uid(text.strip().lower()):
            return Search([node])
        if not phrase.words or phrase.words[0] in ("not", "no"):
            return Search([])
        if found := index.of_kind(phrase.text):
            return Search(self._best_first(found, phrase))
        if object_type(phrase.text) == PERSON:
            return Search([room for room in graph.labelled("Room") if room.props.get("people")])
        for first, link, second in splits(text):
            if (linked := self._linked(index, first, link, second)) is not None:
                return linked
        if found := index.described_as(phrase.words):
            return Search(found)
        if phrase.colour and not phrase.details():
            return Search([thing for thing in graph.labelled("Object") if thing.props.get("colour") == phrase.colour])
        if phrase.wants_thing or phrase.wants_spot or phrase.useful_types:
            return self._for_purpose(index, phrase)
        for noun in phrase.nouns:
            if (found := index.of_kind(noun)) and (search := self._narrowed(index, phrase, noun, found)).nodes:
                return search
        return self._by_look(graph, phrase)

    def why_not(self, graph: Graph, text: str) -> str:
        """Tells 'looked and not seen' from 'cannot see these'."""
        phrase, shown = Phrase.of(text), repr(text[:80])
        kinds = {kind for noun in phrase.nouns for kind in kinds_of(noun)} | set(phrase.useful_types)
        things = graph.labelled("Object")
        if kinds & _MAPPED and not phrase.wants_spot:
            return f"The map has no {shown}, which does not show that there is none."
        if not (things or graph.labelled("Scene")):
            return f"Cannot see {shown}: no name, note or tag fits, and no camera has looked."
        if PERSON in kinds:
            if any("people" in room.props for room in graph.labelled("Room")):
                return f"No {shown} at the camera's last look. Rooms that it has not looked into have no count."
            return "Cannot see people: no detector that knows them has looked into a room."
        if kinds & ALIVE:
            return f"Cannot see {shown}: animals come and go, so they are not recorded."
        for noun in phrase.nouns if not phrase.useful_types else ():
            if noun != phrase.text and (seen := self._index(graph).of_kind(noun)):
                return f"Nothing is known to fit all of {shown}, but {noun!r} alone finds {len(seen)}."
        classes = self._looks.classes()
        if kinds & {*classes, *PLACES, *(thing["type"] for thing in things)}:
            return f"No {shown} has been seen, which does not show that there is none."
        if model := self._looks.missing_model:
            return f"Cannot search photographs without {model}. Run `python -m pix2g_kg.semantics.vision` to fetch it."
        if not classes:
            return f"No {shown} was reported, which does not show that there is none. Maybe the detector cannot see it."
        return (
            f"Cannot see {shown}: no object fits, and the detector does not look for these. See the setting `classes`."
        )

    def _index(self, graph: Graph) -> WordIndex:
        index = self._last_index
        if index is None or index.graph is not graph:
            index = self._last_index = WordIndex(graph)
        return index

    def _linked(self, index: WordIndex, first: str, link: str, second: str) -> Search | None:
        """For 'cup', 'on', 'the table'. None if the second part names nothing that the link could refer to."""
        graph = index.graph
        if link in ("in", "on", "of"):
            if (holders := index.holders(second, SPACES if link == "of" else (*SPACES, "Object"))) is None:
                return None
            search = self.search(graph, first)
            return search._replace(nodes=[node for node in search.nodes if lies_in(graph, node, holders)])
        if not (others := index.of_kind(Phrase.of(second).text)):
            return None
        search = self.search(graph, first)
        if link == "near":
            return search._replace(nodes=near_to(search.nodes, others))
        if link == "and":
            return search._replace(nodes=list({node.uid: node for node in (*search.nodes, *others)}.values()))
        around = {uid for other in others for uid in holders_of(graph, other) if uid != other.uid}
        nodes = [node for node in search.nodes if node.uid in around]
        return search._replace(nodes=nodes) if nodes else None

    def _best_first(self, nodes: list[Node], phrase: Phrase) -> list[Node]:
        """'stool' finds every chair, and those that look like stools come first."""
        if nodes[0].label != "Object":
            return nodes
        nodes = sorted(nodes, key=lambda node: -node.props.get("confidence", 0.0) * (node.label == "Object"))
        if len(nodes) == 1 or {nodes[0]["type"], "object"}.intersection(singulars(phrase.text)):
            return nodes
        return _ranked(nodes, np.nan_to_num(self._looks.scores(nodes, phrase.text)))

    def _narrowed(self, index: WordIndex, phrase: Phrase, noun: str, nodes: list[Node]) -> Search:
        """Of the nodes of the right type, those that fit the rest of the phrase."""
        details = phrase.details(noun)
        if len(details) == 1 and details[0] in _DOOR_STATES and nodes[0].label == "Door":
            fitting = [door for door in nodes if door.props.get("state") == _DOOR_STATES[details[0]]]
            unseen = [door for door in nodes if door.props.get("state", UNKNOWN) == UNKNOWN]
            return Search(fitting) if fitting else Search(unseen, details[0])
        if details and (described := index.described_as(details, nodes)):
            nodes, details = described, []
        elif details and (holders := index.holders(" ".join(details), SPACES)) is not None:
            nodes, details = [node for node in nodes if lies_in(index.graph, node, holders)], []
        if not (details or phrase.colour):
            return Search(nodes)
        if phrase.is_negated:
            return Search(nodes, " ".join(word for word in phrase.words if word not in noun.split()))
        if phrase.is_name:
            return Search([])
        scores = self._looks.scores(nodes, phrase.text)
        # The words help if the photograph fits the phrase better than it fits the bare noun.
        gains = scores - self._looks.scores(nodes, noun)
        fits, unknown = np.ones(len(nodes), bool), np.zeros(len(nodes), bool)
        if details:
            fits, unknown = gains >= DETAIL_GAIN, np.isnan(scores)
        if phrase.colour:
            colours = np.array([node.props.get("colour", "") for node in nodes])
            agrees = (colours == phrase.colour) & ~(gains < COLOUR_VETO)
            fits &= agrees | (gains >= COLOUR_GAIN)
            unknown = (unknown & (agrees | (colours == ""))) | ((colours == "") & np.isnan(scores))
            scores = scores + KNOWN_BONUS * agrees
        if fits.any():
            return Search(_ranked(nodes, np.where(fits, np.nan_to_num(scores), np.nan)), by_look=bool(details))
        unchecked = " ".join(word for word in phrase.words if word in (*details, phrase.colour))
        return Search(list(compress(nodes, unknown)), unchecked)

    def _for_purpose(self, index: WordIndex, phrase: Phrase) -> Search:
        """What the table of uses names, and whatever else plainly looks the part."""
        useful = _useful(index, phrase)
        if useful and len(phrase.purpose) <= 1:
            return Search(useful)
        others = index.graph.labelled("Object")
        scores = self._looks.scores([*useful, *others], phrase.text)
        listed, rest = np.nan_to_num(scores[: len(useful)]), scores[len(useful) :]
        least = max(LOOKS_LIKE, listed.max(initial=0) + KNOWN_BONUS) if phrase.useful_types else LOOKS_USEFUL
        better = _ranked(others, np.where(rest >= least, rest, np.nan), RUNNERS_UP)
        return Search([*better, *_ranked(useful, listed)], by_look=bool(better))

    def _by_look(self, graph: Graph, phrase: Phrase) -> Search:
        """Objects of any type. The detector may have had no word for one, or the wrong one."""
        kinds = {kind for noun in phrase.nouns for kind in kinds_of(noun)}
        if (
            phrase.is_negated
            or phrase.is_name
            or kinds & (_MAPPED | ALIVE)
            or place_type(phrase.text) in PLACES.keys() - OBJECTS.keys()
        ):
            return Search([])
        things = graph.labelled("Object")
        scores = self._looks.scores(things, phrase.text)
        if np.isnan(scores).all():
            return Search([])
        if noun := next((noun for noun in phrase.nouns if object_type(noun) in OBJECTS), ""):
            scores -= OTHER_TYPE * np.array([thing["type"] != UNKNOWN for thing in things])
        things = _ranked(things, np.where(scores >= LOOKS_LIKE, scores, np.nan), RUNNERS_UP)
        noun = noun or " ".join(word for word in phrase.words if word != phrase.colour)
        if things and noun != phrase.text:
            # Any sofa is rather like a 'yellow sofa', and so is any yellow thing.
            things = list(compress(things, self._looks.scores(things, noun) >= LOOKS_LIKE_NOUN))
            things = self._narrowed(self._index(graph), phrase, noun, things).nodes if things else []
        return Search(things, by_look=True)


def _ranked(nodes: list[Node], scores: np.ndarray, within: float = np.inf) -> list[Node]:
    """The highest score first. Those that are NaN, or not `within` this much of the best, are left out."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]
    return [nodes[row] for row in order if scores[row] >= scores[order[0]] - within]


def _useful(index: WordIndex, phrase: Phrase) -> list[Node]:
    """'Something to eat' is no room, and 'somewhere to eat' is no apple. Notes and tags may name a use too."""
    types = phrase.useful_types
    if phrase.wants_thing:
        types = tuple(kind for kind in types if kind not in PLACES)
    elif phrase.wants_spot and any(kind in PLACES for kind in types):
        types = tuple(kind for kind in types if kind in PLACES or kind in OBJECTS)
    noted = index.described_as(phrase.purpose) if phrase.purpose else []
    noted = [node for node in noted if node.label == "Object" or not phrase.wants_thing]
    return list({node.uid: node for node in (*index.of_kinds(types), *noted)}.values())
