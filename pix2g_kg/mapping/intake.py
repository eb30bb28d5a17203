"""The mapper's door: drops repeats, and holds input back until its frame and its floors are known."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from pix2g_kg.mapping import framing
from pix2g_kg.mapping.cropping import cropped, points_in
from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.schema.observations import Cloud, Finished, Grid, Observation
from pix2g_kg.structure.storeys.floors import Floor

MOST_POINTS_HELD = 8_000_000
"""Chunks of one cloud wait for each other up to this size. A larger cloud needs `foresee`."""

Placement = tuple[list[Floor], list[int]] | Grid
"""A cloud's floors and the level of each; or, for a flat cloud, the grid that stands in for it."""


class Intake:
    """Passes each new observation to `take`, in the graph's frame, and moves its stream's cursor just before."""

    def __init__(self, progress: Progress, evidence: Evidence, take: Callable[[Observation], None]) -> None:
        self._progress, self._evidence, self._take = progress, evidence, take
        self._received = dict(progress.cursors)
        self._sweeps: list[Observation] = []
        self._clouds: list[Cloud] = []
        self._foreseen: dict[str, Placement] = {}

    def receive(self, observation: Observation) -> None:
        if observation.stream:
            if observation.seq <= self._received.get(observation.stream, 0):
                return
            self._received[observation.stream] = observation.seq
        observation = cropped(observation, self._progress.settings.crop)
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
        self._foreseen |= dict.fromkeys(streams, self._study(points_in(sample, self._progress.settings.crop)))

    def holds_clouds(self) -> bool:
        return bool(self._clouds)

    def drain(self) -> None:
        """Decides from what has come so far, and passes it all on."""
        while self._clouds:
            stream = self._clouds[0].stream
            chunks = [cloud for cloud in self._clouds if cloud.stream == stream]
            others = [cloud for cloud in self._clouds if cloud.stream != stream]
            self._clouds = others
            placement = self._study(np.concatenate([chunk.points for chunk in chunks]))
            self._clouds = [*chunks, *others]
            for _ in chunks:
                self._pass(self._clouds.pop(0), placement)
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

    def _study(self, points: np.ndarray) -> Placement:
        """Raises, having changed nothing, if the cloud shows no floor."""
        study = framing.study_cloud(points, self._progress.map_from_input, self._progress.settings)
        self._progress.map_from_input = study.map_from_input
        self._evidence.add_stairs(study.stairs)
        return study.grid or (study.floors, self._evidence.levels_for(study.floors))

    def _pass(self, observation: Observation, placement: Placement | None = None) -> None:
        progress = self._progress
        if progress.map_from_input is not None:
            observation = framing.in_graph_frame(observation, progress.map_from_input)
        if isinstance(observation, Cloud) and placement:
            if isinstance(placement, Grid):
                self._evidence.add_grid(replace(placement, robot=observation.robot, stream=observation.stream))
            else:
                self._evidence.add_cloud(observation, *placement)
            progress.crs = progress.crs or observation.crs
        if observation.stream:
            progress.cursors[observation.stream] = observation.seq
        progress.times_made_up |= observation.time_made_up
        self._take(observation)
