"""Takes a phrase such as 'the white mug in the kitchen' or 'somewhere to sit' apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from pix2g_kg.schema.vocabulary import COLOURS, USES, singulars

_FILLERS = {"a", "an", "the", "some", "any", "all", "every", "each", "my", "our", "your", "nearest", "closest"}
_THINGS = {"something", "anything", "thing", "things", "stuff"}
_SPOTS = {"somewhere", "anywhere", "where", "place", "spot", "area", "room"}
_LINKS = {"to", "for", "with", "of", "that", "which", "in", "on", "near", "by", "from"}
"""The name of the thing ends before the first of these."""
_SPELLINGS = {"gray": "grey", "violet": "purple"}
_WHERE = re.compile(r" (in|on|inside|of) ", re.IGNORECASE)
SPACES = ("Room", "Storey", "Building")


class Phrase(NamedTuple):
    words: tuple[str, ...]
    """In lower case, without articles."""

    @classmethod
    def of(cls, text: str) -> Phrase:
        return cls(tuple(_SPELLINGS.get(word, word) for word in words_in(text) if word not in _FILLERS))

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def subject(self) -> tuple[str, ...]:
        """'white mug', of 'white mug with a lid'."""
        return tuple(takewhile(lambda word: word not in _LINKS, self.words))

    @property
    def nouns(self) -> list[str]:
        """What the thing may be called, the longest first: 'red office chair', 'office chair', 'chair'."""
        subject = self.subject
        whole = [self.text] if subject != self.words else []
        return whole + [" ".join(subject[start:]) for start in range(len(subject))]

    @property
    def colour(self) -> str | None:
        """A colour that stands last is a noun, such as 'orange', unless it follows 'something'."""
        subject = self.subject
        adjectives = subject if _THINGS.intersection(subject) else subject[:-1]
        return next((word for word in adjectives if word in COLOURS), None)

    def details(self, noun: str = "") -> list[str]:
        """The words that say more than the noun and the colour do."""
        said = {*noun.split(), self.colour, *_LINKS, *_THINGS}
        return [word for word in self.words if word not in said]

    @property
    def wants_thing(self) -> bool:
        return bool(_THINGS.intersection(self.subject))

    @property
    def wants_spot(self) -> bool:
        return bool(self.words) and self.words[0] in _SPOTS

    @property
    def useful_types(self) -> tuple[str, ...]:
        """The types that serve the purpose that it names. 'fire door' names none, though 'fire' is one."""
        if not (self.wants_thing or self.wants_spot or len(self.words) == 1):
            return ()
        uses = [USES[form] for word in self.words for form in _stems(word) if form in USES]
        if not uses:
            return ()
        # 'Something to drink coffee from' serves both words. In 'something to put out a fire', the rarer one tells.
        shared = tuple(kind for kind in uses[0] if all(kind in types for types in uses))
        return shared or min(reversed(uses), key=len)


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:\.\d+)?", text.casefold())


def whereabouts(text: str) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Each reading as a thing in a place: 'a cup', 'the kitchen', and the labels that the place may have."""
    for link in reversed(list(_WHERE.finditer(text))):
        labels = SPACES if link[1].lower() == "of" else (*SPACES, "Object")
        yield text[: link.start()], text[link.end() :], labels


def _stems(word: str) -> tuple[str, ...]:
    """'sitting' may be of 'sit', and 'writing' of 'write'."""
    stem = word.removesuffix("ing")
    return singulars(word) if stem == word else (word, stem, stem[:-1], f"{stem}e")
