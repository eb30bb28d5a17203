"""Where people were last seen. Only a position and a time are kept, and they serve only to count."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
from msgspec import Struct

from pix2g_kg.schema.vocabulary import PERSON, object_type
from pix2g_kg.semantics.lifting import overlap
from pix2g_kg.semantics.nearby import Point3
from pix2g_kg.semantics.view import View

MIN_SCORE = 0.7
WALKING_SPEED, LONGEST_WAIT = 1.5, 4.0
"""Metres a second, and seconds. They bound where and when a second sighting confirms the first."""
RECENT = 30.0
"""Seconds for which someone who is out of view still counts."""
SAME_PERSON = 0.7
"""Metres. Someone who is seen this near to where someone stood is taken to be the same."""
BODY_DEPTH = 0.3
"""Metres. If the nearest surface lies further than this behind a position, nobody is there."""
REMEMBERED = 500


class Spot(Struct, frozen=True):
    position: Point3
    time: float
    confirmed: bool = False
    """It follows on from an earlier sighting. One alone may be a false detection, and is not counted."""

    def could_reach(self, position: Point3, time: float) -> bool:
        waited = abs(time - self.time)
        return waited < LONGEST_WAIT and math.dist(self.position, position) < SAME_PERSON + WALKING_SPEED * waited


class People(Struct):
    seen: list[Spot] = []
    changed: list[Spot] = []
    """Where the camera has stood, and where someone has come or gone, since the last count."""

    def see(self, view: View) -> None:
        """Someone has left once the sensor sees through their place. A missed detection alone does not show that."""
        time, positions = view.frame.time, _positions(view)
        clearances = view.clearance(np.reshape([spot.position for spot in self.seen], (-1, 3))).tolist()
        seen_again, left, staying = list[Spot](), list[Spot](), list[Spot]()
        for spot, clearance in zip(self.seen, clearances, strict=True):
            if any(math.dist(spot.position, position) < SAME_PERSON for position in positions):
                seen_again.append(spot)
            else:
                (left if clearance > BODY_DEPTH else staying).append(spot)
        for position in positions:
            stood_here = any(math.dist(spot.position, position) < SAME_PERSON for spot in seen_again)
            walked_here = any(spot.could_reach(position, time) for spot in left)
            staying.append(Spot(position, time, confirmed=stood_here or walked_here))
        self.seen = staying[-REMEMBERED:]
        touched = [*positions, *(spot.position for spot in (*seen_again, *left))]
        x, y, z = view.eye.tolist()
        for position in (x, y, z), *touched:
            if self.changed and math.dist(self.changed[-1].position, position) < SAME_PERSON / 2:
                position = self.changed.pop().position
            self.changed.append(Spot(position, time))

    def count(self, holder: Callable[[Point3], str]) -> dict[str, tuple[int, float]]:
        """For each holder that was looked into since the last count: how many people it has, and when."""
        looked: dict[str, float] = defaultdict(float)
        for spot in self.changed:
            uid = holder(spot.position)
            looked[uid] = max(looked[uid], spot.time)
        self.changed = []
        if not looked:
            return {}
        counts, recent = Counter[str](), []
        for spot in self.seen:
            uid = holder(spot.position)
            if spot.time > looked.get(uid, 0.0) - RECENT:
                recent.append(spot)
                counts[uid] += spot.confirmed
        self.seen = recent
        return {uid: (counts[uid], time) for uid, time in looked.items()}


def _positions(view: View) -> list[Point3]:
    """Of the chest of each person that has range points."""
    people = [d for d in view.frame.detections or () if d.score >= MIN_SCORE and object_type(d.label) == PERSON]
    positions = []
    for index, person in enumerate(people):
        if any(overlap(person.box, other.box) > 0.7 for other in people[:index]):
            continue
        left, top, right, bottom = person.box
        middle = abs(view.u - (left + right) / 2) < (right - left) / 4
        chest = np.flatnonzero(middle & (view.v > top) & (view.v < top + 0.7 * (bottom - top)))
        if len(chest):
            # The nearer points are the person's, and the further ones the background.
            depth = np.quantile(view.depth[chest], 1 / 3, method="lower")
            pixel = (left + right) / 2, top + 0.35 * (bottom - top), 1.0
            x, y, z = (view.eye + view.offset_from_pixels @ pixel * depth).tolist()
            positions.append((x, y, z))
    return positions
