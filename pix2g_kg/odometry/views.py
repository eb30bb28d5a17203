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

VOXEL_M = 0.04
MAX_DEPTH_M = 6.0
"""Beyond this a depth camera's noise exceeds a voxel."""
SAMPLES_ACROSS = 160
ICP_POINTS = 2000
ICP_REACH_M = (0.25, 0.08, 0.04)
"""How far a point may lie from its partner, round by round."""
CORNERS = 600
FEWEST_CORNERS = 15
"""Matches that agree on one motion. Chance gives up to about ten."""
CORNER_ERROR_RAD = 0.008
SLIDING_STIFFNESS = 0.005
"""What a point says about motion along its surface, against 1 for motion across it."""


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


def make_view(frame: Frame) -> View | None:
    """None for a frame with too few readings to align."""
    assert frame.depth is not None
    depth = np.where(frame.depth < MAX_DEPTH_M, frame.depth, 0)
    points = depth_points(depth, frame.intrinsics, max(1, frame.size[0] // SAMPLES_ACROSS))
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points[points[..., 2] > 0]))
    surface = cloud.voxel_down_sample(VOXEL_M)
    if len(surface.points) < ICP_POINTS / 20:
        return None
    surface.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(12))
    sample = surface.uniform_down_sample(max(1, round(len(surface.points) / ICP_POINTS)))

    corners, descriptors = np.empty((0, 3)), np.empty((0, 32), np.uint8)
    if frame.colour is not None:
        grey = cv2.cvtColor(frame.colour, cv2.COLOR_RGB2GRAY)
        orb = cv2.ORB.create(CORNERS, nlevels=4, fastThreshold=10)
        found, described = orb.detectAndCompute(grey, (depth > 0).astype(np.uint8) * 255)
        if found:
            columns, rows = np.array([corner.pt for corner in found]).T
            corners = unproject(frame.intrinsics, columns, rows, depth[rows.astype(int), columns.astype(int)])
            corners, descriptors = corners[corners[:, 2] > 0], described[corners[:, 2] > 0]
    return View(surface, sample, frame.intrinsics, corners, descriptors)


def align(source: View, target: View, guess: np.ndarray) -> Match:
    """Point-to-plane ICP. It starts from the colour images' own answer where they have one, else from `guess`."""
    seen = _recognise(source, target)
    motion = seen[0] if seen else guess
    plane, rounds = (
        registration.TransformationEstimationPointToPlane(),
        registration.ICPConvergenceCriteria(1e-3, 1e-4, 15),
    )
    for reach in ICP_REACH_M[bool(seen) :]:
        result = registration.registration_icp(source.sample, target.surface, reach, motion, plane, rounds)
        motion = result.transformation
    if seen:
        slip = np.linalg.norm(moved(motion, seen[1]) - moved(seen[0], seen[1]), axis=1)
        if not np.median(slip) < VOXEL_M:  # ICP slides along a bare wall or a corridor; the pattern on it does not.
            motion = seen[0]
            result = registration.evaluate_registration(source.sample, target.surface, ICP_REACH_M[-1], motion)
    paired = np.asarray(result.correspondence_set)[:, 0]
    points, normals = np.asarray(source.sample.points)[paired], np.asarray(source.sample.normals)[paired]
    information = _stiffness(points, normals) + SLIDING_STIFFNESS * sum(_stiffness(points, axis) for axis in np.eye(3))
    return Match(np.array(motion), result.fitness, information, bool(seen))


def _stiffness(points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    slopes = np.hstack([np.cross(points, normals), np.broadcast_to(normals, points.shape)])
    return slopes.T @ slopes


def _recognise(source: View, target: View) -> tuple[np.ndarray, np.ndarray] | None:
    """target_from_source from matched features, and the source's corners that agree with it."""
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
        points, pixels, target.intrinsics, np.zeros(4), reprojectionError=error, flags=cv2.SOLVEPNP_SQPNP
    )
    if not solved:
        return None
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    points, partners = points[inliers.ravel()], partners[inliers.ravel()]
    agreed = points[np.linalg.norm(moved(motion, points) - partners, axis=1) < 2 * VOXEL_M]
    return (motion, agreed) if len(agreed) >= FEWEST_CORNERS else None
