"""Joins the two detectors. One with fixed classes is the better at those, and the open one finds what it lacks."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Detection
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.vocabulary import OBJECTS, PERSON, object_type
from pix2g_kg.semantics.lifting import distinct, overlap
from pix2g_kg.semantics.vision.detector import MIN_SCORE, SAME_BOX, Detector

MAYBE_PERSON = 0.1
"""The score from which a person is painted out of photographs. To paint out a coat stand costs little."""
_OTHER_THINGS = "door, window, wall, floor, ceiling, stairs, curtain, rug, fan, faucet, pipe, cable, paper, plate, food"
"""These are not kept. The open detector is given their names so that it does not take a door for a cabinet."""


class Seen(NamedTuple):
    detections: list[Detection]
    people: list[tuple[float, float, float, float]]
    """Every box that may hold a person, however doubtful."""


class ObjectFinder:
    def __init__(self, settings: Settings) -> None:
        self._asked_for = {object_type(name) for name in settings.classes}
        wanted = list(dict.fromkeys([*OBJECTS, *sorted(self._asked_for), PERSON]))
        prompts = [*wanted, *(name for name in _OTHER_THINGS.split(", ") if name not in wanted)]
        self._first = Detector(settings.detector, prompts)
        self._first_finds = set(wanted) if self._first.is_open else set(map(object_type, self._first.classes))
        self._second = None
        self._second_finds = set(wanted) - self._first_finds if settings.open_detector else set()
        if self._second_finds:
            self._second = Detector(settings.open_detector, prompts)
            if not self._second.is_open:
                raise InputError(
                    f"'{settings.open_detector}' has fixed classes. Name an OWL-ViT model as open_detector."
                )
        self.classes = tuple(sorted(self._first_finds | self._second_finds))
        if missing := self._asked_for.difference(self.classes):
            raise InputError(f"'{settings.detector}' cannot find '{min(missing)}'. Set open_detector to look for it.")

    def __call__(self, colour: np.ndarray) -> Seen:
        # Side by side, each fills the pauses in which the other has work for one core only.
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(self._second, colour, MAYBE_PERSON) if self._second else None
            first = self._first(colour, MAYBE_PERSON)
        second = pending.result() if pending else ()
        people = [found.box for found in (*first, *second) if object_type(found.label) == PERSON]
        kept = [found for found in first if found.score >= MIN_SCORE and object_type(found.label) in self._first_finds]
        for found in second:
            if found.score >= MIN_SCORE and found.label in self._second_finds:
                rivals = [other for other in kept if overlap(found.box, other.box) > SAME_BOX]
                # A detector that knows no extinguishers is sure that it sees a bottle.
                if found.label in self._asked_for or all(found.score > other.score for other in rivals):
                    kept = [*(other for other in kept if not any(other is rival for rival in rivals)), found]
        return Seen(distinct(kept), people)
