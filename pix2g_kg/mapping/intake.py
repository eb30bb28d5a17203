"""The mapper's door: drops repeats, and holds input back until its frame and its floors are known."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pix2g_kg.mapping import framing
from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.schema.observations import Cloud, Finished, Observation
from pix2g_kg.schema.transforms import moved
from pix2g_kg.structure.levelling import find_frame
from pix2g_kg.structure.stairs import find_stairs
from pix2g_kg.structure.storeys import Floor, find_floors

MOST_POINTS_HELD = 8_000_000
"""Chunks of one cloud wait for each other up to this size. A larger cloud needs `foresee`."""


class Intake:
    """Passes each new observation to `take`, in the graph's frame, and moves its stream's cursor just before."""

    def __init__(self, progress: Progress, evidence: Evidence, take: Callable[[Observation], None]) -> None:
        self._progress, self._evidence, self._take = progress, evidence, take
        self._received = dict(progress.cursors)
        self._sweeps: list[Observation] = []
        self._clouds: list[Cloud] = []
        self._foreseen: dict[str, tuple[list[Floor], list[int]]] = {}

    def receive(self, observation: Observation) -> None:
        if observation.stream:
            if observation.seq <= self._received.get(observation.stream, 0):
                return
            self._received[observation.stream] = observation.seq
        if isinstance(observation, Cloud):
            self._receive_cloud(observation)
        elif isinstance(observation, Finished):
            try:
                self.drain()
            finally:  # A stream whose cloud is refused has ended all the same, and its sender waits to hear so.
                self._pass(observation)
        elif self._progress.map_from_input is None:
            self._sweeps.append(observation)
            if framing.has_seen_enough(self._sweeps):
                self.drain()
        else:
            self._pass(observation)

    def foresee(self, streams: list[str], sample: np.ndarray) -> None:
        """Fixes the frame and the floors of clouds from an even sample of them, so their chunks need not wait."""
        self._foreseen |= dict.fromkeys(streams, self._study(sample))

    def holds_clouds(self) -> bool:
        return bool(self._clouds)

    def drain(self) -> None:
        """Decides from what has come so far, and passes it all on."""
        while self._clouds:
            stream = self._clouds[0].stream
            chunks = [cloud for cloud in self._clouds if cloud.stream == stream]
            others = [cloud for cloud in self._clouds if cloud.stream != stream]
            self._clouds = others
            floors = self._study(np.concatenate([chunk.points for chunk in chunks]))
            self._clouds = [*chunks, *others]
            for _ in chunks:
                self._pass(self._clouds.pop(0), floors)
        held, self._sweeps = self._sweeps, []
        if held and self._progress.map_from_input is None:
            self._progress.map_from_input = framing.frame_of_sweeps(held, self._progress.settings)
        for observation in held:
            self._pass(observation)

    def _receive_cloud(self, cloud: Cloud) -> None:
        if cloud.stream in self._foreseen:
            return self._pass(cloud, self._foreseen[cloud.stream])
        self._clouds.append(cloud)
        if cloud.replaces or not cloud.stream or sum(len(held.points) for held in self._clouds) > MOST_POINTS_HELD:
            self.drain()

    def _study(self, points: np.ndarray) -> tuple[list[Floor], list[int]]:
        """Raises, having changed nothing, if the cloud shows no floor."""
        frame = self._progress.map_from_input
        frame = find_frame(points, self._progress.settings) if frame is None else frame
        if not np.array_equal(frame, np.eye(4)):
            points = moved(frame, points)
        floors = find_floors(points)
        self._progress.map_from_input = frame
        self._evidence.add_stairs(find_stairs(points, floors))
        return floors, self._evidence.levels_for(floors)

    def _pass(self, observation: Observation, floors: tuple[list[Floor], list[int]] | None = None) -> None:
        progress = self._progress
        if progress.map_from_input is not None:
            observation = framing.in_graph_frame(observation, progress.map_from_input)
        if isinstance(observation, Cloud) and floors:
            self._evidence.add_cloud(observation, *floors)
            progress.crs = progress.crs or observation.crs
        if observation.stream:
            progress.cursors[observation.stream] = observation.seq
        progress.times_made_up |= observation.time_made_up
        self._take(observation)
