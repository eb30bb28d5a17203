"""Takes a phrase such as 'the white mug in the kitchen' or 'somewhere to sit' apart."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from pix2g_kg.schema.vocabulary import COLOURS, USES, singulars

_FILLERS = {"a", "an", "the", "some", "any", "all", "every", "each", "my", "our", "your", "nearest", "closest"}
_FILLERS |= {"i", "me", "am", "is", "are", "there", "find", "fetch", "bring", "need", "want", "please"}
_THINGS = {"something", "anything", "thing", "things", "stuff"}
_SPOTS = {"somewhere", "anywhere", "where", "place", "spot", "area", "room"}
_LINKS = {
    "to",
    "for",
    "with",
    "of",
    "that",
    "which",
    "in",
    "on",
    "near",
    "next",
    "beside",
    "under",
    "by",
    "from",
    "not",
    "without",
}
"""The name of the thing ends before the first of these."""
_QUESTION = re.compile(r"^\s*where (is|are)\b", re.IGNORECASE)
_SPELLINGS = {"gray": "grey", "violet": "purple"}
_JOINS = {"in": "in", "inside": "in", "on": "on", "of": "of", "with": "with", "and": "and", "or": "and"}
_JOINS |= dict.fromkeys(("near", "next to", "beside", "by", "under"), "near")
"""The words that join two things, each with the one that stands for it."""
_JOIN = re.compile(f" ({'|'.join(_JOINS)}) ", re.IGNORECASE | re.ASCII)
MOST_JOINS = 4
"""Each further one could double the readings that are tried."""
SPACES = ("Room", "Storey", "Building")


class Phrase(NamedTuple):
    words: tuple[str, ...]
    """In lower case, without articles."""

    @classmethod
    def of(cls, text: str) -> Phrase:
        words = words_in(_QUESTION.sub("", text))
        # The last letter of 'Room A' is no article.
        kept = [
            word for at, word in enumerate(words, 1) if word not in _FILLERS or (at == len(words) and len(word) == 1)
        ]
        return cls(tuple(_SPELLINGS.get(word, word) for word in kept))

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
    def purpose(self) -> list[str]:
        """'sit', of 'somewhere to sit'."""
        return [word for word in self.details() if word not in _SPOTS]

    @property
    def is_name(self) -> bool:
        """'Chair 99' and 'Room B' say nothing of a look or a purpose."""
        return len(self.words[-1]) == 1 < len(self.words) or any(word.isdigit() for word in self.words)

    @property
    def is_negated(self) -> bool:
        """An image-text model ignores 'not', so it would find the opposite."""
        return not {"not", "no", "without"}.isdisjoint(self.words)

    @property
    def wants_thing(self) -> bool:
        return bool(_THINGS.intersection(self.subject))

    @property
    def wants_spot(self) -> bool:
        return len(self.words) > 1 and self.words[0] in _SPOTS and not self.is_name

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


def splits(text: str) -> Iterator[tuple[str, str, str]]:
    """Each reading as two parts and a link, such as 'a cup', 'in', 'the kitchen'. The last link comes first."""
    for link in reversed(list(_JOIN.finditer(text))[:MOST_JOINS]):
        yield text[: link.start()], _JOINS[link[1].lower()], text[link.end() :]


def _stems(word: str) -> tuple[str, ...]:
    """'sitting' may be of 'sit', and 'writing' of 'write'."""
    stem = word.removesuffix("ing")
    return singulars(word) if stem == word else (word, stem, stem[:-1], f"{stem}e")
