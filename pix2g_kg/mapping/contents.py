"""The camera branch as the mapper sees it: frames go in, and Object and Scene nodes come out."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from msgspec import Struct

from pix2g_kg.mapping.album import Album
from pix2g_kg.mapping.contents_nodes import ContentsWriter, Departed, Ended, Holder
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.vocabulary import PERSON, object_type
from pix2g_kg.semantics.keyframes import Camera
from pix2g_kg.semantics.people import People
from pix2g_kg.semantics.scenes import Scene, Scenes
from pix2g_kg.semantics.tracker import Tracker
from pix2g_kg.semantics.tracks import Track
from pix2g_kg.semantics.view import FAR, View
from pix2g_kg.store.records import Look, decode, encode, look_name

_HEAD, _TRACK, _SCENE = "contents/head", "contents/track/", "contents/scene/"


class _Head(Struct):
    count: int = 0
    cameras: dict[str, Camera] = {}
    unpublished_tracks: set[int] = set()
    unpublished_scenes: set[int] = set()
    ended: list[Ended] = []
    departed: list[Departed] = []
    people: People | None = None
    """None until a detector is known to see people."""
    classes: list[str] = []


class Contents:
    def __init__(self, draft: GraphDraft, saved: Iterable[tuple[str, bytes]] = ()) -> None:
        state = dict(saved)
        self._head: _Head = decode(state[_HEAD], _Head) if _HEAD in state else _Head()
        tracks = (decode(data, Track) for key, data in state.items() if key.startswith(_TRACK))
        self._tracker = Tracker(tracks, self._head.count)
        self._scenes = Scenes(decode(data, Scene) for key, data in state.items() if key.startswith(_SCENE))
        self._album = Album(decode(data, Look) for key, data in state.items() if key.startswith(look_name("")))
        self._noted_classes: set[tuple[str, ...]] = set()
        self._writer = ContentsWriter(draft, self._tracker, self._scenes, self._head.departed)
        self._unsaved_tracks: set[int] = set()
        self._unsaved_scenes: set[int] = set()
        self._saved_head = encode(_HEAD, self._head)

    def see(self, frame: Frame, points: np.ndarray | None) -> None:
        """Frame and points are in the graph's frame. A frame that no detector has looked at says nothing."""
        if frame.detections is None and not frame.place:
            return
        camera = self._head.cameras.setdefault(frame.robot, Camera())
        if not camera.takes(frame):
            return
        frame = camera.upright(frame)
        shown: list[int] = []
        if frame.detections is not None:
            view = View(frame, points)
            for detection, number in self._tracker.see(view, camera.find_floor(view.eye, view.lowest)):
                shown.append(number)
                if detection.photo:
                    self._album.add(number, detection.photo)
            camera.note_lifting(frame, bool(shown))
            self._note_classes(frame)
            if self._head.people:
                self._head.people.see(view)
        self._scenes.see(frame, [number for number in shown if number in self._tracker.tracks])
        self._take_changes()

    def shift(self, robot: str, new_from_old: Callable[[float], np.ndarray]) -> None:
        """After a loop closure: what `robot` saw at time t moves by `new_from_old(t)`."""
        self._tracker.shift(robot, new_from_old)
        self._scenes.shift(robot, new_from_old)
        self._take_changes()

    def publish(self, holder: Holder, rehome: Iterable[str] = ()) -> set[str]:
        """Writes what has changed to the draft, and returns the uids of the parents whose contents changed.

        `holder` gives the uid of the node that holds a point. `rehome` lists nodes whose room may have changed.
        """
        head = self._head
        parents = self._writer.write(holder, head.unpublished_tracks, head.unpublished_scenes, head.ended, rehome)
        if head.people:
            self._writer.write_people(head.people.count(holder))
        self._take_changes()
        head.unpublished_tracks, head.unpublished_scenes, head.ended = set(), set(), []
        return parents

    def unsaved(self) -> dict[str, bytes | None]:
        """The state that has changed since the last call; None deletes a key."""
        tracks, scenes = self._tracker.tracks, self._scenes.scenes
        state = {f"{_TRACK}{n}": encode(_TRACK, tracks[n]) if n in tracks else None for n in self._unsaved_tracks}
        state |= {f"{_SCENE}{n}": encode(_SCENE, scenes[n]) for n in self._unsaved_scenes}
        state |= self._album.unsaved(self._unsaved_tracks, tracks)
        self._unsaved_tracks, self._unsaved_scenes = set(), set()
        if (head := encode(_HEAD, self._head)) != self._saved_head:
            state[_HEAD] = self._saved_head = head
        return state

    def _note_classes(self, frame: Frame) -> None:
        head = self._head
        if (classes := tuple(frame.classes)) not in self._noted_classes:
            self._noted_classes.add(classes)
            head.classes = sorted({*head.classes, *map(object_type, frame.classes)})
        if not head.people and PERSON in (*head.classes, *(object_type(d.label) for d in frame.detections or ())):
            head.people = People()

    def _take_changes(self) -> None:
        head, tracker, scenes = self._head, self._tracker, self._scenes
        for track, successor in tracker.ended:
            heir = successor.number if successor else None
            self._album.end(track.number, heir)
            scenes.replace_track(track.number, heir, track.box.centre, 1.5 * FAR)
            head.ended = [Ended(each.node, heir) if each.heir == track.number else each for each in head.ended]
            if track.uid:
                head.ended.append(Ended(Departed.of(track), heir))
        head.count = tracker.count
        head.unpublished_tracks |= tracker.changed
        head.unpublished_scenes |= scenes.changed
        self._unsaved_tracks |= tracker.changed
        self._unsaved_scenes |= scenes.changed
        tracker.changed, tracker.ended, scenes.changed = set(), [], set()
