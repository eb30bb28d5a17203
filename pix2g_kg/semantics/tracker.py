"""Merges sightings into objects, and lets go of objects that have left."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import combinations

import numpy as np
from msgspec import structs

from pix2g_kg.schema.observations import Detection
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.vocabulary import object_type
from pix2g_kg.semantics.lifting import Sighting, lift, overlap
from pix2g_kg.semantics.matching import SAME, affinity, assign
from pix2g_kg.semantics.nearby import Nearby
from pix2g_kg.semantics.tracks import MIN_SIGHTINGS, Track
from pix2g_kg.semantics.view import View

PLAIN_RANGE = 5.0
"""Metres. Nearer than this, a missed detection counts against an object."""
PLAIN_ANGLE = math.radians(4)
"""Likewise if it looks larger than this."""
DEPTH_SLACK = 0.2
"""Metres. A surface this far in front of a point hides it; one this far behind shows that the point has gone."""
SEEN_THROUGH_LIMIT, MISSED_LIMIT = 4, 10
"""Keyframes in a row after which an object has gone."""
SPANS = 0.6
"""The affinity from which a sighting covers a track."""
ESTABLISHED = 8
"""Sightings after which an object outlasts any spell at an angle from which the detector fails."""


class Tracker:
    """`changed` gathers the numbers of tracks that were touched, and `ended` those that are no more."""

    def __init__(self, tracks: Iterable[Track] = (), count: int = 0) -> None:
        self.count = count
        self.tracks: dict[int, Track] = {}
        self.changed: set[int] = set()
        self.ended: list[tuple[Track, Track | None]] = []
        """Each with the track that took it over, if one did."""
        self._nearby = Nearby(cell=4.0)
        for track in tracks:
            self._keep(track)
        self.changed.clear()

    def near(self, point: tuple[float, float, float], radius: float) -> list[Track]:
        return [self.tracks[number] for number in self._nearby.within(point, radius)]

    def neighbours(self, track: Track) -> list[Track]:
        return [other for other in self.near(track.box.centre, track.box.radius + 3.0) if other is not track]

    def see(self, view: View, floor_z: float) -> list[tuple[Detection, int]]:
        """Returns each detection that was lifted, with the number of its track. That track may be among `ended`."""
        lifted = lift(view, floor_z)
        fresh = [Track.of(0, sighting) for _, sighting in lifted]
        pairs = [(affinity(new, old), i, old.number) for i, new in enumerate(fresh) for old in self.neighbours(new)]
        matches = assign(pairs, fresh)
        for index, (detection, _) in enumerate(lifted):
            if index not in matches and (old := self._renamed(view, detection.box, fresh[index], matches.values())):
                matches[index], fresh[index].sightings = old.number, []
        self._check_presence(view, set(matches.values()))
        for index, track in enumerate(fresh):
            if index in matches:
                known = self.tracks[matches[index]]
                known.absorb(track, self.neighbours(known))
            else:
                self.count += 1
                matches[index] = track.number = self.count
            self._keep(self.tracks.get(matches[index], track))
        for first, second in combinations(range(len(fresh)), 2):
            if overlap(lifted[first][0].box, lifted[second][0].box) < 0.5:
                self._note_apart(matches[first], matches[second], 1)
        for score, index, number in pairs:
            # One box round two tracks says that they are parts of one long thing.
            if score > SPANS and fresh[index].prior.stretches and number in self.tracks and number != matches[index]:
                self._note_apart(matches[index], number, 0 if number in matches.values() else -1)
        self._merge_around(matches.values())
        return [(lifted[index][0], number) for index, number in sorted(matches.items())]

    def shift(self, robot: str, new_from_old: Callable[[float], np.ndarray]) -> None:
        shifted = []
        for number, track in sorted(self.tracks.items()):
            sightings = [_shifted(s, new_from_old(s.time)) if s.robot == robot else s for s in track.sightings]
            if any(new is not old for new, old in zip(sightings, track.sightings, strict=True)):
                track.refit(sightings, ())
                self._keep(track)
                shifted.append(number)
        self._merge_around(shifted)

    def _renamed(self, view: View, box: tuple[float, ...], new: Track, taken: Iterable[int]) -> Track | None:
        """A known object that the detection frames under another name, which would lift the wrong points."""
        for old in self.neighbours(new):
            if old.label != new.label and old.hits >= MIN_SIGHTINGS and old.number not in taken:
                u, v, depth = view.project(old.box.corners())
                outline = np.clip([u.min(), v.min(), u.max(), v.max()], 0, view.frame.size * 2).tolist()
                if depth.min() > 0 and overlap(outline, box) > 0.55:
                    return old
        return None

    def _keep(self, track: Track) -> None:
        self.tracks[track.number] = track
        self._nearby.put(track.number, track.box.centre)
        self.changed.add(track.number)

    def _end(self, track: Track, successor: Track | None = None) -> None:
        del self.tracks[track.number]
        self._nearby.discard(track.number)
        self.changed.add(track.number)
        self.ended.append((track, successor))

    def _note_apart(self, first: int, second: int, votes: int) -> None:
        older, newer = (self.tracks[number] for number in sorted((first, second)))
        touch = math.dist(older.box.centre, newer.box.centre) < older.box.radius + newer.box.radius
        if first != second and touch:
            newer.apart[older.number] = newer.apart.get(older.number, 0) + votes
            self.changed.add(newer.number)

    def _merge_around(self, numbers: Iterable[int]) -> None:
        for number in sorted(set(numbers)):
            for other in self.neighbours(self.tracks[number]) if number in self.tracks else ():
                older, newer = sorted((self.tracks[number], other), key=lambda track: track.number)
                # Frames that showed them as two things raise the bar. Those that showed one lower it, for like things.
                share_apart = newer.apart.get(older.number, 0) / (min(older.hits, newer.hits) + 2)
                if older.label != newer.label:
                    share_apart = max(share_apart, 0)
                if affinity(older, newer) > SAME + 0.1 + share_apart:
                    survivor, absorbed = (newer, older) if newer.uid and not older.uid else (older, newer)
                    survivor.absorb(absorbed, self.neighbours(survivor))
                    self._end(absorbed, survivor)
                    self._keep(survivor)
                    number = survivor.number

    def _check_presence(self, view: View, detected: set[int]) -> None:
        x, y, z = (view.eye + view.frame.map_from_camera[:3, 2] * (PLAIN_RANGE * 0.6)).tolist()
        tracks = self.near((x, y, z), PLAIN_RANGE * 0.7)
        if not tracks:
            return
        counts = np.array([len(track.probes) for track in tracks])
        clearance = view.clearance(np.concatenate([track.probes for track in tracks]))
        starts, sought = np.cumsum(counts) - counts, _types_of(tuple(view.frame.classes))
        shown, vacant = (
            np.add.reduceat(clearance > gap, starts, dtype=int) / counts for gap in (-DEPTH_SLACK, DEPTH_SLACK)
        )
        for track, share_shown, share_vacant in zip(tracks, shown.tolist(), vacant.tolist(), strict=True):
            distance = math.dist(track.box.centre, view.eye)
            if share_shown < 0.6 or distance > PLAIN_RANGE or 2 * track.box.radius < PLAIN_ANGLE * distance:
                continue
            self.changed.add(track.number)
            # An object pushed aside still covers some of its old place. A long one is never all in view.
            emptied = 0.35 if track.number in detected and not track.prior.stretches else 0.7
            track.seen_through = [*track.seen_through, view.frame.time] if share_vacant > emptied * share_shown else []
            if track.number in detected:
                _forget_old_place(track)
                continue
            # The silence of a detector that does not look for such things says nothing.
            was_sought = not sought or track.label in sought
            if was_sought and (track.hits < ESTABLISHED or track.misses < track.hits):
                track.misses += 1
            # Range cannot show that a cup or a picture has gone, so there the detector's silence must do.
            if was_sought and (track.prior.stands != "floor" or share_vacant > 0.25 * share_shown):
                track.missed_in_a_row += any(math.dist(s.eye, view.eye) < 1.0 for s in track.sightings)
            stray = track.hits < MIN_SIGHTINGS and track.misses > 3 * track.hits
            gone = len(track.seen_through) >= SEEN_THROUGH_LIMIT and track.last_seen < track.seen_through[0]
            if stray or gone or track.missed_in_a_row >= MISSED_LIMIT:
                self._end(track)


@lru_cache(64)
def _types_of(classes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(object_type, classes))


def _forget_old_place(track: Track) -> None:
    """An object that is still detected although rays pass through much of it has been pushed aside."""
    if len(track.seen_through) >= SEEN_THROUGH_LIMIT:
        if recent := [sighting for sighting in track.sightings if sighting.time >= track.seen_through[0]]:
            track.refit(recent, ())
        track.seen_through = []


def _shifted(sighting: Sighting, new_from_old: np.ndarray) -> Sighting:
    eye, turn = moved(new_from_old, sighting.eye), new_from_old[:3, :3].T.astype(np.float32)
    if math.dist(eye, sighting.eye) < 1e-3 and np.abs(turn - np.eye(3)).max() < 1e-4:
        return sighting
    return structs.replace(sighting, eye=eye, offsets=sighting.offsets @ turn, sides=sighting.sides @ turn)
