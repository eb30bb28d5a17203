"""A depth camera's path: ICP from keyframe to keyframe, then a pose graph that closes the loops."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import open3d

from pix2g_kg.odometry.views import ICP_REACH_M, Match, View, align, make_view, registration
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.transforms import motion_between, moved

KEYFRAME_M, KEYFRAME_RAD = 0.15, np.radians(10)
MAX_KEYFRAMES = 2000
"""Open3D's solver needs memory by the square of this: about 2 GB."""
TRACKED_OVERLAP, LOOP_OVERLAP = 0.3, 0.3
LOOP_TRIALS = 6
"""For each keyframe, so that the work does not grow with the map."""
SAME_SPOT_M, SAME_WAY_RAD = 1.0, np.radians(50)
DRIFT = 0.05
"""Share of the path between two keyframes by which their relative position may be wrong."""
MIN_TRACKED_SHARE = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Keyframe:
    view: View
    pose: np.ndarray
    """From ICP alone."""
    walked: float
    from_last: Match | None
    """With this keyframe as the source and the one before as the target."""

    @property
    def looks_at(self) -> np.ndarray:
        return moved(self.pose, self.view.sample.get_center())


@dataclass(frozen=True)
class Track:
    keyframes: list[Keyframe]
    anchors: list[tuple[int, np.ndarray] | None]
    """For each frame, a keyframe and keyframe_from_frame; None where tracking was lost."""

    def poses(self, keyframe_poses: list[np.ndarray]) -> list[np.ndarray | None]:
        return [anchor and keyframe_poses[anchor[0]] @ anchor[1] for anchor in self.anchors]


def estimate_poses(name: object, frames: Iterable[Frame]) -> list[np.ndarray | None]:
    """first_camera_from_camera for each frame, and None for those that could not be placed."""
    log.warning("%s has no poses, so they are estimated from its depth images first.", name)
    track = follow(frames)
    lost = sum(anchor is None for anchor in track.anchors)
    if not track.keyframes or lost > (1 - MIN_TRACKED_SHARE) * len(track.anchors):
        raise InputError(
            f"{lost} of the {len(track.anchors)} frames of {name} could not be aligned with those before them. "
            "Give poses, or record again, moving slowly and keeping furniture or corners in view."
        )
    if lost:
        log.warning("%d frames of %s could not be aligned, and are left out.", lost, name)
    return track.poses(close_loops(track.keyframes))


def follow(frames: Iterable[Frame]) -> Track:
    track = Track([], [])
    keyframes, offset, step = track.keyframes, np.eye(4), np.eye(4)
    for frame in frames:
        view = make_view(frame)
        if view and not keyframes:
            keyframes.append(Keyframe(view, np.eye(4), 0.0, None))
            track.anchors.append((0, np.eye(4)))
            continue
        match = view and align(view, keyframes[-1].view, offset @ step)
        if not (view and match and (match.recognised or match.overlap >= TRACKED_OVERLAP)):
            track.anchors.append(None)
            step = np.eye(4)
            continue
        step, offset = np.linalg.solve(offset, match.target_from_source), match.target_from_source
        distance, turn = motion_between(np.eye(4), offset)
        if distance > KEYFRAME_M or turn > KEYFRAME_RAD or match.overlap < 2 * TRACKED_OVERLAP:
            keyframes.append(Keyframe(view, keyframes[-1].pose @ offset, keyframes[-1].walked + distance, match))
            offset = np.eye(4)
        if len(keyframes) > MAX_KEYFRAMES:
            raise InputError(
                f"Poses are estimated for {MAX_KEYFRAMES} keyframes at most, about {MAX_KEYFRAMES * KEYFRAME_M:.0f} m. "
                "Split the recording, or give it the poses of a SLAM system."
            )
        track.anchors.append((len(keyframes) - 1, offset))
    return track


def close_loops(keyframes: list[Keyframe]) -> list[np.ndarray]:
    graph = registration.PoseGraph()
    spots, poses = np.array([k.looks_at for k in keyframes]), np.array([k.pose for k in keyframes])
    walked = np.array([keyframe.walked for keyframe in keyframes])

    def connect(source: int, target: int, match: Match, uncertain: bool) -> None:
        graph.edges.append(
            registration.PoseGraphEdge(source, target, match.target_from_source, match.information, uncertain)
        )

    for index, keyframe in enumerate(keyframes):
        graph.nodes.append(registration.PoseGraphNode(keyframe.pose))
        if keyframe.from_last is None:
            continue
        connect(index, index - 1, keyframe.from_last, False)
        doubt = DRIFT * (keyframe.walked - walked)
        apart = np.linalg.norm(spots - spots[index], axis=1)
        alike = (apart < SAME_SPOT_M + doubt) & (poses[:, :3, 2] @ keyframe.pose[:3, 2] > np.cos(SAME_WAY_RAD))
        for earlier in _spread(np.flatnonzero(alike[: index - 1]), apart):
            guess = np.linalg.solve(poses[earlier], keyframe.pose)
            match = align(keyframe.view, keyframes[earlier].view, guess)
            # Shape alone is believed only where the guess was within ICP's reach: one wall is like another.
            plausible = ICP_REACH_M[0] + doubt[earlier] * match.recognised
            if match.overlap >= LOOP_OVERLAP and motion_between(guess, match.target_from_source)[0] < plausible:
                connect(index, earlier, match, True)

    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        registration.global_optimization(
            graph,
            registration.GlobalOptimizationLevenbergMarquardt(),
            registration.GlobalOptimizationConvergenceCriteria(),
            registration.GlobalOptimizationOption(max_correspondence_distance=ICP_REACH_M[1], reference_node=0),
        )
    return [np.array(node.pose) for node in graph.nodes]


def _spread(candidates: np.ndarray, apart: np.ndarray) -> list[int]:
    """The nearest of each stretch of the past, so that old visits are tried as well as the last."""
    return [int(part[apart[part].argmin()]) for part in np.array_split(candidates, LOOP_TRIALS) if len(part)]
