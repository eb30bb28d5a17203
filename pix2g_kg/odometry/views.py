"""One depth frame, reduced to what alignment needs, and the motion between two of them."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
import open3d

from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.pinhole import depth_points, project, unproject
from pix2g_kg.schema.transforms import moved

registration = open3d.pipelines.registration

VOXEL_M = 0.025
TRUSTED_DEPTH_M, KEPT_SHARE = 2.5, 0.7
"""A depth camera's error grows with the square of the range, so far readings are used only where near ones are few."""
SURFACE_ACROSS, SAMPLE_ACROSS = 160, 56
"""Pixels taken from each row: for the surface that others are aligned to, and for the sample that is moved."""
FEWEST_POINTS = 100
PULL = 1 / 16
"""A point that lies further from its partner's plane than this share of the reach starts to lose its say."""
MAX_SLIP_M = 0.04
"""By how much depth may disagree with the colour images about where a corner went."""
ICP_REACH_M = (0.25, 0.08, 0.04)
"""How far a point may lie from its partner, round by round."""
CORNERS = 600
FEWEST_CORNERS = 15
"""Matches that agree on one motion. Chance gives up to about ten."""
CORNER_ERROR_RAD = 0.008
CORNER_WEIGHT = 2.0
"""Against one point of ICP's two thousand, so corners decide only what shape leaves open."""
SLIDING_STIFFNESS = 1.0
"""Keeps the pose graph solvable where nothing at all holds a direction."""


@dataclass(frozen=True)
class View:
    surface: open3d.geometry.PointCloud
    sample: open3d.geometry.PointCloud
    intrinsics: np.ndarray
    corners: np.ndarray
    """(n, 3) points under the ORB features of the colour image."""
    descriptors: np.ndarray


@dataclass(frozen=True)
class Match:
    target_from_source: np.ndarray
    overlap: float
    """Share of the source that lies on the target's surfaces."""
    information: np.ndarray
    """(6, 6), rotation first, in the source's frame."""
    recognised: bool
    """Whether the colour images confirm it."""


@dataclass(frozen=True)
class _Sighting:
    """A motion found from colour, and the matched corners of source and target that agree with it."""

    target_from_source: np.ndarray
    corners: np.ndarray
    partners: np.ndarray


def make_view(frame: Frame) -> View | None:
    """None for a frame with too few readings to align."""
    assert frame.depth is not None
    if not len(readings := frame.depth[frame.depth > 0][::97]):
        return None
    depth = np.where(frame.depth <= max(TRUSTED_DEPTH_M, np.quantile(readings, KEPT_SHARE)), frame.depth, 0)
    # The sample is even in the image, not in space: near surfaces, which are measured best, then count for most.
    sample = _cloud(depth, frame.intrinsics, SAMPLE_ACROSS)
    if len(sample.points) < FEWEST_POINTS:
        return None
    surface = _cloud(depth, frame.intrinsics, SURFACE_ACROSS).voxel_down_sample(VOXEL_M)
    surface.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(12))

    corners, descriptors = np.empty((0, 3)), np.empty((0, 32), np.uint8)
    if frame.colour is not None:
        grey = cv2.cvtColor(frame.colour, cv2.COLOR_RGB2GRAY)
        orb = cv2.ORB.create(CORNERS, nlevels=4, fastThreshold=10)
        found, described = orb.detectAndCompute(grey, (depth > 0).astype(np.uint8) * 255)
        if found:
            columns, rows = np.array([corner.pt for corner in found]).T
            corners = unproject(frame.intrinsics, columns, rows, depth[rows.astype(int), columns.astype(int)])
            corners, descriptors = corners[corners[:, 2] > 0], described[corners[:, 2] > 0].astype(np.uint8)
    return View(surface, sample, frame.intrinsics, corners, descriptors)


def _cloud(depth: np.ndarray, intrinsics: np.ndarray, across: int) -> open3d.geometry.PointCloud:
    points = depth_points(depth, intrinsics, max(1, depth.shape[1] // across))
    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points[points[..., 2] > 0]))


def align(source: View, target: View, guess: np.ndarray) -> Match:
    """Point-to-plane ICP. It starts from the colour images' own answer where they have one, else from `guess`."""
    seen = _recognise(source, target)
    motion = seen.target_from_source if seen else guess
    rounds = registration.ICPConvergenceCriteria(1e-3, 1e-4, 15)
    for reach in ICP_REACH_M[bool(seen) :]:
        plane = registration.TransformationEstimationPointToPlane(registration.CauchyLoss(PULL * reach))
        result = registration.registration_icp(source.sample, target.surface, reach, motion, plane, rounds)
        motion = np.array(result.transformation)
    ours, theirs = np.asarray(result.correspondence_set).T
    points = np.asarray(source.sample.points)[ours]
    slopes = _slopes(points, np.asarray(target.surface.normals)[theirs] @ motion[:3, :3])
    information = slopes.T @ slopes
    if seen:  # ICP slides along a table, a bare wall or a corridor; the pattern on them does not.
        slopes = np.concatenate([_slopes(seen.corners, axis) for axis in np.eye(3)])
        misses = moved(np.linalg.inv(motion), seen.partners) - seen.corners
        information += CORNER_WEIGHT * slopes.T @ slopes
        step = np.linalg.lstsq(information, CORNER_WEIGHT * slopes.T @ misses.T.ravel())[0]
        motion = motion @ _rigid(step[:3], step[3:])
    return Match(motion, result.fitness, information + SLIDING_STIFFNESS * np.eye(6), bool(seen))


def _slopes(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(n, 6): how far each point moves along its direction for a small turn and shift."""
    return np.hstack([np.cross(points, directions), np.broadcast_to(directions, points.shape)])


def _rigid(turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    return motion


def _recognise(source: View, target: View) -> _Sighting | None:
    if min(len(source.corners), len(target.corners)) < FEWEST_CORNERS:
        return None
    nearest = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(source.descriptors, target.descriptors, k=2)
    pairs = np.array(
        [(best.queryIdx, best.trainIdx) for best, rival in nearest if best.distance < 0.8 * rival.distance]
    )
    if len(pairs) < FEWEST_CORNERS:
        return None
    points, partners = source.corners[pairs[:, 0]], target.corners[pairs[:, 1]]
    pixels, error = project(target.intrinsics, partners), CORNER_ERROR_RAD * target.intrinsics[0, 0]
    solved, turn, shift, inliers = cv2.solvePnPRansac(
        points, pixels, target.intrinsics, np.zeros(4), reprojectionError=error
    )
    if not solved:
        return None
    motion, points, partners = _rigid(turn, shift), points[inliers.ravel()], partners[inliers.ravel()]
    agreed = np.linalg.norm(moved(motion, points) - partners, axis=1) < MAX_SLIP_M
    return _Sighting(motion, points[agreed], partners[agreed]) if agreed.sum() >= FEWEST_CORNERS else None
