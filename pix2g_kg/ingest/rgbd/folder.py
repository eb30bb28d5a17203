"""An RGB-D folder as a recording of frames."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from pix2g_kg.ingest.clock import repaired
from pix2g_kg.ingest.images import depth_in_metres, read_colour, read_depth
from pix2g_kg.ingest.posing.agreement import DepthView
from pix2g_kg.ingest.posing.conventions import DEPTH_CAMERA, camera_conventions, find_convention
from pix2g_kg.ingest.posing.pairing import Pairing, pairings
from pix2g_kg.ingest.posing.pose_files import read_pose, read_trajectory
from pix2g_kg.ingest.reading import DamageError, Reading, blaming, sound_ones
from pix2g_kg.ingest.rgbd import side_files
from pix2g_kg.ingest.rgbd.layouts import find_layout
from pix2g_kg.ingest.rgbd.registration import find_registration, registered
from pix2g_kg.ingest.rgbd.upright import SAMPLE_FRAMES, find_upright
from pix2g_kg.ingest.series import find_pose_file
from pix2g_kg.odometry.extra import require_open3d
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.settings import Settings

POSSIBLE_DEPTH_M = (0.1, 50.0)
"""Where the median reading of any depth camera in a building lies."""
ROOM_MEDIAN_M, ROOM_FAR_M = 6.0, 1.5
"""For a camera that looks around rooms, the median reading is under the first, and a twentieth exceed the second."""
DEPTH_SCALES = (1000, 5000, 4000, 6553.5, 10_000)
"""Stored units in a metre: of most cameras, TUM, the RealSense L515, Replica and the RealSense D405."""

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
        if not trajectory and not any(shot.pose for shot in layout.shots):
            trajectory = find_pose_file(folder, [shot.depth for shot in layout.shots])
        self.sides = [file for file in (calibration, trajectory, *layout.lists) if file]
        self.shots = layout.shots
        if trajectory:
            candidates = pairings(read_trajectory(trajectory), np.array([shot.number for shot in self.shots]))
        else:
            candidates = [Pairing([read_pose(shot.pose) if shot.pose else None for shot in self.shots])]
        if not (has_poses := any(pose is not None for pose in candidates[0].poses)):
            require_open3d(f"{folder} has no poses. Estimating them")

        pinhole, scale = side_files.read_calibration(calibration) if calibration else (settings.intrinsics, 0)
        self._size, scales = self._size_and_scales(settings.depth_scale or scale, layout.depth_scales)
        self._scale = scales[0]
        pinhole = pinhole or side_files.published_calibration(folder, layout, self._size)
        name = f"The calibration in {calibration or 'the settings'}"
        self._intrinsics = side_files.fitted(name, pinhole, self._size, self._colour_width())
        self._written = self._settled_poses(candidates, scales) if has_poses else []
        if len(scales) > 1 and self._scale not in (1, layout.depth_scales[0]):
            log.warning(
                "Taking %g depth units in %s for a metre. If that is wrong, set depth_scale.", self._scale, folder
            )
        self._times = repaired([shot.time for shot in self.shots])

    def _size_and_scales(self, stated: float, usual: tuple[float, ...]) -> tuple[tuple[int, int], list[float]]:
        """The depth images' width and height, and the units that they may be in, the likeliest first."""
        files = [self.shots[index].depth for index in self._sample]
        images = [image for _, image in sound_ones(files, lambda index: read_depth(files[index], files[index]))]
        readings = np.concatenate([depth_in_metres(image[::4, ::4], 1).ravel() for image in images])
        if not readings.any():
            raise InputError(f"The depth images in {self._folder} hold no readings. Check the export that wrote them.")
        median, far = np.quantile(readings[readings > 0], [0.5, 0.95])
        if images[0].dtype.kind == "f":
            scales = [1.0, 1000.0]
        elif stated:
            scales = [stated]
        else:
            believable = [
                scale for scale in (*usual, *DEPTH_SCALES) if median / ROOM_MEDIAN_M < scale < far / ROOM_FAR_M
            ]
            scales = list(dict.fromkeys([*believable, usual[0]]))
        if not (possible := [scale for scale in scales if POSSIBLE_DEPTH_M[0] < median / scale < POSSIBLE_DEPTH_M[1]]):
            raise InputError(
                f"Depth in {self._folder} reads as {median / scales[0]:.3g} m. Give its units in a metre as the "
                "setting depth_scale."
            )
        return (images[0].shape[1], images[0].shape[0]), possible

    def _colour_width(self) -> int | None:
        with suppress(DamageError), blaming(file := self.shots[0].colour):
            return read_colour(file, file).shape[1] if file else None
        return None

    def _settled_poses(self, candidates: list[Pairing], scales: list[float]) -> list[np.ndarray]:
        """Also settles the depth unit, and keeps only the shots that have a pose."""

        def view_of(index: int, _: object) -> DepthView | None:
            with suppress(DamageError):
                return DepthView(self._depth(index), self._intrinsics)
            return None

        conventions = camera_conventions([scales[0] / scale for scale in scales])
        pairing, convention = find_convention(self._folder, DEPTH_CAMERA, candidates, conventions, view_of)
        self._scale = round(scales[0] / convention.depth_factor, 6)
        posed = [(shot, pose) for shot, pose in zip(self.shots, pairing.poses, strict=True) if pose is not None]
        if lost := len(self.shots) - len(posed):
            log.warning(
                "%d of the %d frames in %s have no pose, and are left out.", lost, len(self.shots), self._folder
            )
        self.shots = [shot for shot, _ in posed]
        return [convention.map_from_sensor(pose) for _, pose in posed]

    def frames(self) -> Iterator[Frame]:
        return self._posed(range(len(self.shots)), self._registration)

    def map_from_input(self) -> np.ndarray | None:
        return find_upright(list(self._posed(self._sample, None)), self._settings.up)

    @property
    def _sample(self) -> range:
        return range(0, len(self.shots), max(1, len(self.shots) // SAMPLE_FRAMES))

    @cached_property
    def _registration(self) -> np.ndarray | None:
        return find_registration([frame for _, frame in self._sound(self._sample, None)])

    @cached_property
    def _poses(self) -> dict[int, np.ndarray | None]:
        if self._written:
            return dict(enumerate(self._written))
        from pix2g_kg.odometry.depth_camera import estimate_poses

        indices = []

        def frames() -> Iterator[Frame]:
            for index, frame in self._sound(range(len(self.shots)), self._registration):
                indices.append(index)
                yield frame

        poses = estimate_poses(self._folder, frames())
        return dict(zip(indices, poses, strict=True))

    def _posed(self, indices: Sequence[int], registration: np.ndarray | None) -> Iterator[Frame]:
        for index, frame in self._sound(indices, registration):
            if (pose := self._poses.get(index)) is not None:
                yield replace(frame, map_from_camera=pose)

    def _sound(self, indices: Sequence[int], registration: np.ndarray | None) -> Iterator[tuple[int, Frame]]:
        files = [self.shots[index].depth for index in indices]
        for place, frame in sound_ones(files, lambda place: self._frame(indices[place], registration)):
            yield indices[place], frame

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
            depth = depth_in_metres(read_depth(file, file), 1)
        if depth.shape[::-1] != self._size:
            raise InputError(f"{file} is not the size of the first depth image. Keep one camera's frames in a folder.")
        return depth / np.float32(self._scale)
