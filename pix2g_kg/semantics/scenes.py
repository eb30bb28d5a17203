"""Scenes: what the camera saw from each stretch of the robots' paths. A later pass adds to the same scenes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np
from msgspec import Struct

from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.vocabulary import place_type
from pix2g_kg.semantics.nearby import Nearby, Point3

SPACING = 1.8
"""Metres between scenes: less than the smallest room, so that each room entered has one."""


class Scene(Struct):
    number: int
    position: Point3
    robot: str
    first_seen: float
    last_seen: float
    tracks: list[int] = []
    place_sums: dict[str, float] = {}
    classified: int = 0
    """Frames that came with a kind of place."""
    uid: str | None = None

    @property
    def place(self) -> dict[str, float]:
        return {name: total / self.classified for name, total in self.place_sums.items()}


class Scenes:
    """`changed` gathers the numbers of the scenes that were touched."""

    def __init__(self, scenes: Iterable[Scene] = ()) -> None:
        self.scenes: dict[int, Scene] = {}
        self.changed: set[int] = set()
        self._nearby = Nearby(cell=2 * SPACING)
        for scene in scenes:
            self._keep(scene)
        self.changed.clear()

    def near(self, point: Point3, radius: float) -> list[Scene]:
        return [self.scenes[number] for number in self._nearby.within(point, radius)]

    def see(self, frame: Frame, tracks: Iterable[int]) -> None:
        x, y, z = frame.map_from_camera[:3, 3].tolist()
        here = x, y, z
        fresh = Scene(len(self.scenes) + 1, here, frame.robot, frame.time, frame.time)
        scene = min(self.near(here, SPACING), key=lambda scene: math.dist(scene.position, here), default=fresh)
        scene.last_seen = max(scene.last_seen, frame.time)
        scene.tracks = sorted({*scene.tracks, *tracks})
        scene.classified += bool(frame.place)
        for word, probability in (frame.place or {}).items():
            if probability > 0.01:
                name = place_type(word)
                scene.place_sums[name] = scene.place_sums.get(name, 0.0) + min(probability, 1.0)
        self._keep(scene)

    def replace_track(self, old: int, new: int | None, point: Point3, radius: float) -> None:
        """In every scene within `radius` of `point`."""
        for scene in self.near(point, radius):
            if old in scene.tracks:
                scene.tracks = sorted({*scene.tracks, new or old} - {old})
                self.changed.add(scene.number)

    def shift(self, robot: str, new_from_old: Callable[[float], np.ndarray]) -> None:
        for scene in self.scenes.values():
            if scene.robot == robot:
                x, y, z = moved(new_from_old(scene.first_seen), np.array(scene.position)).tolist()
                if math.dist((x, y, z), scene.position) > 1e-3:
                    scene.position = x, y, z
                    self._keep(scene)

    def _keep(self, scene: Scene) -> None:
        self.scenes[scene.number] = scene
        self._nearby.put(scene.number, scene.position)
        self.changed.add(scene.number)
