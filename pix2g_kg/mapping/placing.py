"""Finds where a visit lies in its site: where it claims to, where its walls fit, or nowhere yet."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pix2g_kg.ingest.placing import site_from_robot
from pix2g_kg.mapping import framing
from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud, Grid, Observation
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import planar_pose, yaw_of
from pix2g_kg.structure.fusion import windows
from pix2g_kg.structure.fusion.sparse_map import TileKey
from pix2g_kg.structure.fusion.voxels import TILE
from pix2g_kg.structure.storeys.shapes import LOWEST_STOREY, SAME_LEVEL

if TYPE_CHECKING:
    from pix2g_kg.structure.registration.joining import Join
    from pix2g_kg.structure.registration.wall_points import WallPoints

SKETCHED_UPDATES = 1500
"""A sketch stops after this many updates' worth of sweeps, which is two or three kilometres of travel."""
MAP_FILE, OTHER_FILE, LIVE_ROBOT, NAMED_STOREY = 0.98, 0.9, 0.8, 0.7
"""Least agreement of walls for input to stay where it claims to be. The floors of one building have most of their
walls in common, and 2-D maps have no heights to tell them apart. A live robot is judged by its first seconds, in which
one moved cupboard weighs much. Input that names its storey may show it after walls were moved."""
SURE_WALLS, SURE_SHARE = 100.0, 2 / 3
"""Metres of wall, or share of a small site's, that a robot which is still going must have in common with the site. A
fit on less is a fraction of a degree out, which is too much at the far end of its run."""
AT_ORIGIN = 1.0
"""Metres. A visit that has seen floor this near to its origin may well have started there."""
CAMPUS = 1000.0
"""Metres. A visit that lies further from the site is not its neighbour."""
SEAM = 1.0
"""Metres of wall that may clash where a map file only touches the site, as the tiles of one map do along a cut."""


@dataclass(frozen=True)
class Claim:
    """A visit, and the frame that it would have if it shared the site's."""

    read: Callable[[], Iterable[Observation]]
    map_from_visit: np.ndarray
    robot: str
    level: int | None
    is_whole: bool
    """No more of it will come."""
    is_recorded: bool
    is_placed: bool = False
    is_map_file: bool = False
    levelled: np.ndarray | None = None
    """What makes it upright, where its reader knows."""

    @property
    def least_agreement(self) -> float:
        if self.level is not None:
            return NAMED_STOREY
        return MAP_FILE if self.is_map_file else OTHER_FILE if self.is_recorded else LIVE_ROBOT


class Placing(NamedTuple):
    map_from_visit: np.ndarray | None
    """None if it has no place yet."""
    note: str
    outlines: Sequence[WallPoints] = ()
    """In the graph's frame."""
    is_apart: bool = False


class Placer:
    def __init__(self, evidence: Evidence, settings: Settings) -> None:
        self._evidence, self._settings = evidence, settings
        self.expected: list[WallPoints] = []
        """Of visits that have a place, and are not in the map yet."""

    def place(self, claim: Claim) -> Placing:
        from pix2g_kg.structure.registration import joining  # The first input of a site never needs SciPy.
        from pix2g_kg.structure.registration.wall_points import wall_length

        claimed, visit = self._on_its_storey(claim, claim.map_from_visit)
        nearby = self._site(claim, visit, whole=False)
        least = claim.least_agreement
        verdict = joining.verdict(visit, nearby, least)
        if verdict == "apart" and claim.is_map_file and _clash(visit, nearby) > SEAM:
            verdict = "contradicts"
        as_claimed = Placing(claimed, "", visit, verdict == "apart")
        if claim.is_placed or verdict == "agrees":
            return as_claimed
        may_have_own_frame = claim.is_recorded or not visit or any(_sees_origin(level, claimed) for level in visit)
        if verdict == "apart" and not may_have_own_frame:
            return as_claimed
        if not (site := self._site(claim, visit, whole=True)) and (claim.level is not None or claim.is_whole):
            return as_claimed
        if (given := site_from_robot(self._settings, claim.robot)) is not None:
            return Placing(claimed @ given, "was placed by `transforms`.")
        if join := verdict == "contradicts" and joining.nudged(visit, nearby, least):
            return _moved(claimed, visit, join)
        is_neighbour = verdict == "apart" and bool(visit and site) and _gap(visit, site) < CAMPUS
        fits = joining.best_fits(visit, site, least, unless_square=is_neighbour)
        if not fits and not is_neighbour and not np.allclose(upright := self._upright(claim), claim.map_from_visit):
            claimed, visit = self._on_its_storey(claim, upright)
            fits = joining.best_fits(visit, site, least)
        enough = min(SURE_WALLS, SURE_SHARE * wall_length(site))
        if len(fits) == 1 and not claim.is_whole and fits[0].overlap.agreeing < enough:
            return Placing(None, "has not shown enough of the site yet to be placed in it.")
        if len(fits) == 1:
            return _moved(claimed, visit, fits[0])
        if fits:
            return Placing(None, "fits the site in more than one place.")
        if verdict == "contradicts":
            return Placing(None, "contradicts the site where it lies, and fits nowhere else in it.")
        return as_claimed if claim.is_whole and claim.is_recorded else Placing(None, "has not met the site yet.")

    def _on_its_storey(self, claim: Claim, map_from_visit: np.ndarray) -> tuple[np.ndarray, list[WallPoints]]:
        """Its outlines, raised to the storey that it names unless its poses have a height of their own."""
        visit = _outlines(sketch(claim.read(), map_from_visit, self._settings))
        if claim.level is None:
            return map_from_visit, visit
        floor = min((level.elevation for level in visit), default=0.0)
        elevation = self._evidence.storey_elevation(claim.level, floor, has_height=abs(floor) >= LOWEST_STOREY)
        raised = planar_pose(0, 0, 0, elevation - floor)
        return raised @ map_from_visit, [level.moved(raised) for level in visit]

    def _site(self, claim: Claim, visit: Sequence[WallPoints], whole: bool) -> list[WallPoints]:
        from pix2g_kg.structure.registration.wall_points import joined

        keys = self._evidence.map.keys()
        if not whole:
            places = {(row, col) for level in visit for col, row in (level.points // TILE).astype(int).tolist()}
            places |= {(row, col) for level in visit for col, row in (level.floor[::9] // TILE).astype(int).tolist()}
            keys = [key for key in keys if key[1:] in places]
        levels: list[list[WallPoints]] = []
        for part in sorted([*_outlines(self._evidence, keys), *self.expected], key=lambda part: part.elevation):
            if levels and part.elevation - levels[-1][0].elevation < SAME_LEVEL:
                levels[-1].append(part)
            else:
                levels.append([part])
        if claim.level is not None:
            named = self._evidence.storeys[claim.level]
            levels = [parts for parts in levels if abs(parts[0].elevation - named) < SAME_LEVEL]
        return [joined(parts) for parts in levels]

    def _upright(self, claim: Claim) -> np.ndarray:
        """The frame that the visit would have had as the first of a site."""
        with suppress(InputError):
            return first_frame(claim.read(), self._settings) if claim.levelled is None else claim.levelled
        return claim.map_from_visit


def first_frame(observations: Iterable[Observation], settings: Settings) -> np.ndarray:
    """`map_from_input` from clouds, or from the start of a recording. Raises `InputError` if clouds show no floor."""
    clouds: list[np.ndarray] = []
    start: list[Observation] = []
    for observation in observations:
        if isinstance(observation, Cloud):
            clouds.append(observation.points)
        else:
            start.append(observation)
            if framing.has_seen_enough(start):
                break
    if clouds and not start:
        return framing.study_cloud(np.concatenate(clouds), None, settings).map_from_input
    return framing.frame_of_sweeps(start, settings)


def sketch(observations: Iterable[Observation], map_from_visit: np.ndarray, settings: Settings) -> Evidence:
    """A map of the visit alone, which is not stored."""
    evidence, effort = Evidence(Checkpoint()), 0.0
    clouds: list[np.ndarray] = []
    grid = None
    for observation in observations:
        if isinstance(observation, Cloud):
            clouds = [*([] if observation.replaces else clouds), observation.points]
        elif isinstance(observation, Grid):
            grid = observation
        elif (effort := effort + evidence.add(framing.in_graph_frame(observation, map_from_visit))) > SKETCHED_UPDATES:
            break
    evidence.ground_all()
    if grid:
        evidence.add(framing.in_graph_frame(grid, map_from_visit))
    if clouds:
        cloud = Cloud(points=np.concatenate(clouds))
        with suppress(InputError):
            study = framing.study_cloud(cloud.points, map_from_visit, settings)
            evidence.add(framing.in_graph_frame(cloud, map_from_visit), study=study)
    return evidence


def _outlines(evidence: Evidence, keys: Sequence[TileKey] | None = None) -> list[WallPoints]:
    """One for each level that has walls, lowest first."""
    from pix2g_kg.structure.registration.wall_points import joined, wall_points_of

    parts = []
    for window in windows.covering(evidence.map.keys() if keys is None else keys):
        tiles = evidence.map.tiles(key for key in window.tiles() if key in evidence.map)
        views = {key[1:]: tile.view() for key, tile in tiles.items()}
        if box := windows.trimmed(views, window.box):
            top, left, bottom, right = (
                max(edge - start, 0) for edge, start in zip(window.core, box[:2] * 2, strict=True)
            )
            view = windows.assemble(views, box, evidence.floors[window.level].elevation)
            parts.append(wall_points_of(view, np.s_[top:bottom, left:right]))
    parts.sort(key=lambda part: part.elevation)
    levels = (joined(list(level)) for _, level in groupby(parts, lambda part: part.elevation))
    return [level for level in levels if len(level.points)]


def _moved(map_from_visit: np.ndarray, visit: Sequence[WallPoints], join: Join) -> Placing:
    x, y, z = join.site_from_visit[:3, 3].round(2) + 0.0
    note = (
        f"was turned by {math.degrees(yaw_of(join.site_from_visit)):.1f} degrees and moved by ({x}, {y}, {z}) m to "
        f"join the site. {join.overlap.agreement:.0%} of the walls that both have seen then agree."
    )
    return Placing(join.site_from_visit @ map_from_visit, note, [level.moved(join.site_from_visit) for level in visit])


def _sees_origin(level: WallPoints, map_from_visit: np.ndarray) -> bool:
    return bool((np.hypot(*(level.floor - map_from_visit[:2, 3]).T) < AT_ORIGIN).any())


def _clash(visit: Sequence[WallPoints], site: Sequence[WallPoints]) -> float:
    from pix2g_kg.structure.registration.wall_points import overlap

    pairs = [(own, other) for own in visit for other in site if abs(own.elevation - other.elevation) < SAME_LEVEL]
    return overlap(pairs, np.eye(4)).clashing


def _gap(visit: Sequence[WallPoints], site: Sequence[WallPoints]) -> float:
    return float(site[0].tree.query(visit[0].points[0])[0])
