"""Writes tracks and scenes into the graph, and keeps the uid of an object that has been moved."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import shapely
from msgspec import Struct

from pix2g_kg.mapping.draft import QUIET_TIME, GraphDraft
from pix2g_kg.schema.graph import label_of
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.schema.vocabulary import OUTDOORS
from pix2g_kg.semantics.boxes import rests_on
from pix2g_kg.semantics.nearby import Point3
from pix2g_kg.semantics.places import cue_of, kind_of_place
from pix2g_kg.semantics.scenes import Scene, Scenes
from pix2g_kg.semantics.tracker import Tracker
from pix2g_kg.semantics.tracks import Track, likeness
from pix2g_kg.semantics.view import FAR

Holder = Callable[[Point3], str]

MOVE_RANGE = 6.0
"""Metres. An object that turns up this near to where a like one vanished is that one, moved."""
REMEMBERED = 32
"""Vanished objects that may still turn up."""
OFF_THE_WALL = 0.2
"""Metres. An object whose centre lies in a wall, as a picture's may, is in the room this far towards the camera."""


class Departed(Struct, frozen=True):
    uid: str
    label: str
    position: Point3
    first_seen: float
    last_seen: float
    colours: np.ndarray | None

    @classmethod
    def of(cls, track: Track) -> Departed:
        return cls(track.uid or "", track.label, track.box.centre, track.first_seen, track.last_seen, track.colours)

    def could_be(self, track: Track) -> bool:
        """The newcomer looks the same, and was never seen while this one was still in its place."""
        near = math.dist(track.box.centre, self.position) < MOVE_RANGE and track.first_seen > self.last_seen
        level = abs(track.box.centre[2] - self.position[2]) < 1.5
        return near and level and track.label == self.label and likeness(self.colours, track.colours) > 0.7


class Ended(Struct, frozen=True):
    """A node still to be retired."""

    node: Departed
    heir: int | None
    """The number of the track that took it over."""


class ContentsWriter:
    def __init__(self, draft: GraphDraft, tracker: Tracker, scenes: Scenes, departed: list[Departed]) -> None:
        self._draft, self._tracker, self._scenes, self._departed = draft, tracker, scenes, departed
        things: list[Track | Scene] = [*tracker.tracks.values(), *scenes.scenes.values()]
        self._numbers = {thing.uid: thing.number for thing in things if thing.uid}
        self._parents: set[str] = set()

    def write(
        self,
        holder: Holder,
        tracks: set[int],
        scenes: set[int],
        ended: list[Ended],
        rehome: Iterable[str],
    ) -> set[str]:
        """Takes the numbers of the tracks and scenes that changed. Returns the parents whose contents did."""
        self._parents, tracks, scenes = set(), set(tracks), set(scenes)
        for uid in filter(self._numbers.__contains__, rehome):
            (tracks if label_of(uid) == "Object" else scenes).add(self._numbers[uid])
        for each in ended:
            tracks.update(self._end(each.node, self._tracker.tracks.get(each.heir or 0)))
        rewritten = []
        for track in (self._tracker.tracks[number] for number in sorted(tracks) if number in self._tracker.tracks):
            before = self._standing(track.uid)
            if self._write_object(track, holder):
                rewritten.append(track)
            if self._standing(track.uid) != before:
                scenes.update(s.number for s in self._scenes.near(track.box.centre, FAR) if track.number in s.tracks)
        for track in rewritten:
            self._link_support(track)
            for other in self._tracker.near(track.box.centre, track.box.radius + 0.5):
                self._link_support(other)
        for number in sorted(scenes):
            self._write_scene(self._scenes.scenes[number], holder)
        return {uid for uid in self._parents if uid in self._draft.graph.nodes}

    def write_people(self, counts: Mapping[str, tuple[int, float]]) -> None:
        """Takes the number of people in each holder, and when they were counted."""
        for uid, (people, time) in sorted(counts.items()):
            if label_of(uid) == "Room":
                before = self._draft.graph.nodes[uid].props
                if people != before.get("people") or time - before["people_seen"] >= QUIET_TIME:
                    self._draft.amend(uid, people=people, people_seen=time)

    def _end(self, node: Departed, heir: Track | None) -> list[int]:
        """Returns the track that goes on under this uid, if one does."""
        self._numbers.pop(node.uid, None)
        if heir:
            self._retire(node.uid, heir.uid if heir.uid in self._draft.graph.nodes else None)
            return []
        newcomers = [t for t in self._tracker.near(node.position, MOVE_RANGE) if t.believed and node.could_be(t)]
        if newcomers and node.uid in self._draft.graph.nodes:
            track = min(newcomers, key=lambda track: math.dist(track.box.centre, node.position))
            if track.uid:
                self._retire(track.uid, node.uid)
                del self._numbers[track.uid]
            self._name(track, node)
            return [track.number]
        self._retire(node.uid)
        self._departed[:] = [*self._departed, node][-REMEMBERED:]
        return []

    def _name(self, track: Track, node: Departed | None) -> None:
        track.uid = node.uid if node else self._draft.new_uid("Object")
        track.first_seen = node.first_seen if node else track.first_seen
        self._numbers[track.uid] = track.number
        self._tracker.changed.add(track.number)

    def _retire(self, uid: str, successor: str | None = None) -> None:
        if parent := self._draft.graph.parent(uid):
            self._parents.add(parent.uid)
        self._draft.retire(uid, successor)

    def _write_object(self, track: Track, holder: Holder) -> bool:
        if not track.believed:
            self._retire(track.uid or "")
            return False
        if not track.uid:
            known = [node for node in self._departed if node.could_be(track)]
            self._name(track, min(known, key=lambda node: math.dist(node.position, track.box.centre), default=None))
            self._departed[:] = [node for node in self._departed if node.uid != track.uid]
        box, sizes = track.box, dict(zip(("size_x", "size_y", "size_z"), track.box.size, strict=True))
        node = self._draft.graph.nodes.get(track.uid or "")
        colour = track.main_colour(node.props.get("colour") if node else None)
        measured = {"yaw": box.yaw, "confidence": track.confidence, "sightings": track.hits, **sizes}
        return self._put(track, box.centre, self._home(track, holder), type=track.label, colour=colour, **measured)

    def _home(self, track: Track, holder: Holder) -> str:
        """The room that holds the object's position, or else the one from which it was seen."""
        centre = track.box.centre
        home = self._draft.graph.nodes[holder(centre)]
        if home.label == "Room" and shapely.contains_xy(footprint(home), *centre[:2]):
            return home.uid
        eye = min((sighting.eye for sighting in track.sightings), key=lambda eye: math.dist(eye, centre))
        x, y, z = (centre + (eye - centre) * OFF_THE_WALL / max(math.dist(eye, centre), 1e-3)).tolist()
        return holder((x, y, z))

    def _write_scene(self, scene: Scene, holder: Holder) -> None:
        if not scene.uid:
            scene.uid = self._draft.new_uid("Scene")
            self._numbers[scene.uid] = scene.number
            self._scenes.changed.add(scene.number)
        parent = holder(scene.position)
        tracks = (self._tracker.tracks[number] for number in scene.tracks if number in self._tracker.tracks)
        objects = [track.uid for track in tracks if track.uid and track.uid in self._draft.graph.nodes]
        # What shows through a doorway says nothing about the room that the robot stands in.
        here = [cue for room, cue in map(self._standing, objects) if room == parent]
        kind, confidence = kind_of_place(here, scene.place)
        indoor = scene.place.get(OUTDOORS, 0.0) < 0.5
        self._put(scene, scene.position, parent, type=kind, confidence=confidence, indoor=indoor)
        self._draft.link(scene.uid, "OBSERVED", objects)

    def _put(self, thing: Track | Scene, position: Point3, parent: str, **props: object) -> bool:
        uid, before = thing.uid or "", self._standing(thing.uid)
        props |= dict(zip("xyz", position, strict=True), first_seen=thing.first_seen, last_seen=thing.last_seen)
        rewritten = self._draft.put(label_of(uid), uid, **props)
        self._draft.set_parent(uid, parent)
        if self._standing(uid) != before:
            self._parents |= {parent, before[0]}
        return rewritten

    def _standing(self, uid: str | None) -> tuple[str, str]:
        """The node's parent and its evidence: what the type of a room depends on."""
        parent = self._draft.graph.parent(uid or "")
        if not uid or not parent:
            return "", ""
        node = self._draft.graph.nodes[uid]
        return parent.uid, node["type"] if node.label == "Scene" else cue_of(node, parent)

    def _link_support(self, track: Track) -> None:
        nodes = self._draft.graph.nodes
        if not track.uid or track.uid not in nodes:
            return
        others = [] if track.prior.stands == "floor" else self._tracker.neighbours(track)
        below = [t for t in others if t.uid in nodes and rests_on(track.box, t.box, shelved=t.label == "shelf")]
        below.sort(key=lambda other: (other.prior.stands != "floor", abs(other.box.top - track.box.bottom)))
        self._draft.link(track.uid, "RESTS_ON", [other.uid for other in below[:1] if other.uid])
