"""Finds what a recording's poses and depth values mean, by asking which reading makes its views agree."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL, rigid, seven_numbers
from pix2g_kg.ingest.posing.agreement import FEWEST_POINTS, Fit, View
from pix2g_kg.ingest.posing.pairing import Pairing
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.transforms import motion_between, moved

log = logging.getLogger(__name__)

PAIRS = 12
MIN_PAIRS_TO_REFUSE = 4
CLEAR_LEAD = 0.1
"""Another reading must win by this share of the points before it overrules the stated one."""
TIE = 0.02
"""Of readings that are this nearly alike, the plainest wins."""
SLIVER = 0.2
"""An overlap of this share is half believed."""
LONGEST_STEP_M = 50.0
"""Neighbouring poses that lie further apart are misread, or not in metres."""
CAMERA_AXES = {"optical": np.eye(4), "link": LINK_FROM_OPTICAL, "OpenGL": np.diag([1.0, -1, -1, 1])}
"""From the optical frame to the frame that the poses may be given for."""


@dataclass(frozen=True)
class Convention:
    """One way to read a recording. The defaults are the plain one."""

    w_first: bool = False
    inverted: bool = False
    rotation_inverted: bool = False
    axes: str = "optical"
    in_world: bool = False
    depth_factor: float = 1.0

    def map_from_sensor(self, written: np.ndarray) -> np.ndarray:
        pose = rigid(seven_numbers(written)[[0, 1, 2, 4, 5, 6, 3]]) if self.w_first else written.copy()
        if self.rotation_inverted:
            pose[:3, :3] = pose[:3, :3].T
        return (np.linalg.inv(pose) if self.inverted else pose) @ CAMERA_AXES[self.axes]

    def departures(self) -> list[str]:
        """From the plain reading of the poses, in words."""
        said = {
            "quaternions have w first": self.w_first,
            "poses are inverted": self.inverted,
            "rotations are inverted": self.rotation_inverted,
            f"poses are for the camera's {self.axes} frame": self.axes != "optical",
            "points are already in the world frame": self.in_world,
        }
        return [words for words, holds in said.items() if holds]


@dataclass(frozen=True)
class Sensor:
    views: str
    baseline_m: float
    baseline_rad: float
    """Views this far apart still overlap, and no longer agree by accident."""
    max_turn_rad: float
    min_consistency: float
    """Of the points that two views both see, the share that agree if the poses are usable."""
    remedy: str

    def has_moved(self, before: np.ndarray, after: np.ndarray) -> bool:
        metres, radians = motion_between(before, after)
        return metres > self.baseline_m or radians > self.baseline_rad


DEPTH_CAMERA = Sensor("depth images", 0.25, np.radians(12), np.radians(45), 0.25, "intrinsics and depth_scale")
LIDAR = Sensor("scans", 1.0, np.radians(25), np.inf, 2 / 3, "units")


def written_forms(**fixed: str | float) -> Iterator[Convention]:
    """The ways in which programs write one pose."""
    for w_first, inversion in product((False, True), (None, "pose", "rotation")):
        yield Convention(w_first, inversion == "pose", inversion == "rotation", **fixed)  # type: ignore[arg-type]


def camera_conventions(depth_factors: Sequence[float] = (1.0,)) -> list[Convention]:
    choices = product(depth_factors, CAMERA_AXES)
    return [form for factor, axes in choices for form in written_forms(axes=axes, depth_factor=factor)]


def find_convention(
    name: object,
    sensor: Sensor,
    pairings: Sequence[Pairing],
    conventions: Sequence[Convention],
    view_of: Callable[[int, np.ndarray | None], View | None],
) -> tuple[Pairing, Convention]:
    """The first pairing and convention, unless the views clearly ask for others. Raises if they fit none.

    `view_of` takes a file's index, and its pose if the points are to be taken out of the world frame. It gives None
    for a file that cannot be read.
    """
    plainest_first = [conventions[0], *sorted(conventions[1:], key=lambda each: len(each.departures()))]
    readings = [(pairing, convention) for convention in plainest_first for pairing in pairings]
    votes = []
    for first, second in _pairs(pairings[0].poses, sensor):
        views = [view for index in (first, second) if (view := view_of(index, None))]
        if len(views) == 2 and min(len(view.points) for view in views) >= FEWEST_POINTS:
            votes.append([_vote(*reading, (first, second), views, view_of) for reading in readings])
    pairing, convention = readings[_winner(name, sensor, votes) if votes else 0]
    departures = convention.departures() if pairing is pairings[0] else [pairing.rule, *convention.departures()]
    if departures:
        log.warning(
            "The %s of %s agree only if %s, so they are read that way.", sensor.views, name, " and ".join(departures)
        )
    return pairing, convention


def _winner(name: object, sensor: Sensor, votes: list[list[Fit]]) -> int:
    """The index of the reading to use. `votes` has a row for each pair of views, and a column for each reading."""
    agreement, conflict = np.ma.masked_invalid(votes).mean(axis=0).filled(0).T
    # Views that do not overlap, such as a survey's stations in different rooms, get the benefit of the doubt.
    in_doubt = sensor.min_consistency + CLEAR_LEAD
    consistency = (agreement + SLIVER * in_doubt) / (agreement + conflict + SLIVER)
    # More overlap is not enough: a wrong reading may lay one room over another that is much like it.
    is_better = (agreement > agreement[0] + CLEAR_LEAD) & (consistency > max(consistency[0], in_doubt))
    if is_better.any():
        return int(np.argmax(is_better & (consistency > consistency[is_better].max() - TIE)))
    if consistency[0] < sensor.min_consistency and len(votes) >= MIN_PAIRS_TO_REFUSE:
        raise InputError(
            f"The poses of {name} do not fit its {sensor.views}: nearby views contradict each other, however the "
            f"poses are read. Check that they are the sensor's own and in metres, and the settings {sensor.remedy}; "
            "or remove the poses to have them estimated."
        )
    return 0


def _vote(
    pairing: Pairing,
    convention: Convention,
    pair: tuple[int, int],
    views: list[View],
    view_of: Callable[[int, np.ndarray | None], View | None],
) -> Fit:
    """Each view is held against the other, and the worse result counts. NaN if either has no pose."""
    poses = [convention.map_from_sensor(pose) for index in pair if (pose := pairing.poses[index]) is not None]
    if len(poses) < 2:
        return Fit(np.nan, np.nan)
    if motion_between(*poses)[0] > LONGEST_STEP_M:
        return Fit(agreement=0, conflict=1)
    if convention.in_world:
        views = [view for index, pose in zip(pair, poses, strict=True) if (view := view_of(index, pose))]
    second_from_first = np.linalg.solve(poses[1], poses[0])
    second_from_first[:3, 3] /= convention.depth_factor  # The same as scaling both views.
    there = views[1].fit(moved(second_from_first, views[0].points))
    back = views[0].fit(moved(np.linalg.inv(second_from_first), views[1].points))
    return Fit(min(there.agreement, back.agreement), max(there.conflict, back.conflict))


def _pairs(poses: Sequence[np.ndarray | None], sensor: Sensor) -> list[tuple[int, int]]:
    posed = [(index, pose) for index, pose in enumerate(poses) if pose is not None]
    pairs = []
    first, before = posed[0]
    for second, after in posed:
        if sensor.has_moved(before, after):
            if motion_between(before, after)[1] < sensor.max_turn_rad:
                pairs.append((first, second))
            first, before = second, after
    return pairs[:: max(1, len(pairs) // PAIRS)][:PAIRS]
