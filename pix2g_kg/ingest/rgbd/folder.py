"""An RGB-D folder as a recording of frames."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from pix2g_kg.ingest.clock import repaired
from pix2g_kg.ingest.images import depth_in_metres, read_colour, read_depth
from pix2g_kg.ingest.reading import Reading, blaming
from pix2g_kg.ingest.rgbd import side_files
from pix2g_kg.ingest.rgbd.conventions import find_convention
from pix2g_kg.ingest.rgbd.layouts import find_layout
from pix2g_kg.ingest.rgbd.registration import find_registration, registered
from pix2g_kg.ingest.rgbd.upright import SAMPLE_FRAMES, find_upright
from pix2g_kg.odometry.extra import require_open3d
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.settings import Settings

USUAL_DEPTH_M = (0.1, 50.0)
"""Where the median reading of any depth camera in a building lies."""

log = logging.getLogger(__name__)


def open_rgbd(folder: Path, settings: Settings) -> Reading:
    recording = _Recording(folder, settings)
    files = [file for shot in recording.shots for file in (shot.depth, shot.colour, shot.pose) if file]
    return Reading(
        "recording", recording.frames, len(recording.shots), files, recording.map_from_input, side_files=recording.sides
    )


class _Recording:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        layout = find_layout(folder)
        calibration = None if settings.intrinsics else side_files.find_side_file(folder, side_files.CALIBRATIONS, 1)
        trajectory = side_files.find_side_file(folder, side_files.TRAJECTORIES)
        written = side_files.read_poses(layout, trajectory)
        posed = [(shot, pose) for shot, pose in zip(layout.shots, written, strict=True) if pose is not None]
        if not posed:
            require_open3d(f"{folder} has no poses. Estimating them")
        elif len(posed) < len(written):
            log.warning(
                "%d of the %d frames in %s have no pose, and are left out.",
                len(written) - len(posed),
                len(written),
                folder,
            )
        self.shots = [shot for shot, _ in posed] or layout.shots
        self._written = [pose for _, pose in posed]
        self._times = repaired([shot.time for shot in self.shots])
        self.sides = [file for file in (calibration, trajectory, *layout.lists) if file]

        with blaming(self.shots[0].depth):
            self._size = read_depth(self.shots[0].depth, self.shots[0].depth).shape[1::-1]
        pinhole, scale = side_files.read_calibration(calibration) if calibration else (settings.intrinsics, 0)
        fx, fy, cx, cy = pinhole or side_files.published_calibration(folder, layout, self._size)
        if not (
            0 < fx < np.inf
            and 0 < fy < np.inf
            and all(0.25 < c / n < 0.75 for c, n in zip((cx, cy), self._size, strict=True))
        ):
            raise InputError(
                f"The calibration in {calibration or 'the settings'} (fx {fx:g}, fy {fy:g}, cx {cx:g}, cy {cy:g}) "
                f"does not fit depth images of {self._size[0]} x {self._size[1]} pixels. Scale it as they were scaled."
            )
        self._intrinsics = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])
        self._settle_conventions((scale,) if (scale := settings.depth_scale or scale) else layout.depth_scales)

    def _settle_conventions(self, scales: tuple[float, ...]) -> None:
        self._scale, self._depth_factor = scales[0], 1.0
        readings = next((depth[depth > 0] for depth in map(self._depth, self._sample) if depth.any()), None)
        if readings is None:
            raise InputError(f"The depth images in {self._folder} hold no readings. Check the export that wrote them.")
        usual = float(np.median(readings))
        if usual > 2 * USUAL_DEPTH_M[1]:  # millimetres, stored as floating point
            self._depth_factor = 1 / 1000
        if not USUAL_DEPTH_M[0] < usual * self._depth_factor < USUAL_DEPTH_M[1]:
            raise InputError(
                f"Depth in {self._folder} reads as {usual:.3g} m. Give its units in a metre as the setting depth_scale."
            )
        factors = [scales[0] / scale for scale in scales]
        convention = find_convention(self._folder, self._written, self._depth, self._intrinsics, factors)
        self._depth_factor *= convention.depth_factor
        self._written = [convention.map_from_camera(pose) for pose in self._written]

    def frames(self) -> Iterator[Frame]:
        return self._posed(range(len(self.shots)), self._registration)

    def map_from_input(self) -> np.ndarray | None:
        return find_upright(list(self._posed(self._sample, None)), self._settings.up)

    @property
    def _sample(self) -> range:
        return range(0, len(self.shots), max(1, len(self.shots) // SAMPLE_FRAMES))

    @cached_property
    def _registration(self) -> np.ndarray | None:
        return find_registration([self._frame(index, None) for index in self._sample])

    @cached_property
    def _poses(self) -> list[np.ndarray | None]:
        if self._written:
            return list(self._written)
        from pix2g_kg.odometry.depth_camera import estimate_poses

        return estimate_poses(self._folder, (self._frame(i, self._registration) for i in range(len(self.shots))))

    def _posed(self, indices: Iterable[int], registration: np.ndarray | None) -> Iterator[Frame]:
        for index in indices:
            if (pose := self._poses[index]) is not None:
                yield replace(self._frame(index, registration), map_from_camera=pose)

    def _frame(self, index: int, registration: np.ndarray | None) -> Frame:
        colour, (time, made_up) = None, self._times[index]
        if file := self.shots[index].colour:
            with blaming(file):
                colour = cv2.resize(read_colour(file, file), self._size, interpolation=cv2.INTER_AREA)
            if registration is not None:
                colour = registered(colour, registration)
        return Frame(
            time=time,
            time_made_up=made_up,
            map_from_camera=np.eye(4),
            intrinsics=self._intrinsics,
            size=self._size,
            colour=colour,
            depth=self._depth(index),
        )

    def _depth(self, index: int) -> np.ndarray:
        file = self.shots[index].depth
        with blaming(file):
            depth = depth_in_metres(read_depth(file, file), self._scale)
        if depth.shape[::-1] != self._size:
            raise InputError(f"{file} is not the size of the first depth image. Keep one camera's frames in a folder.")
        return depth * np.float32(self._depth_factor)
