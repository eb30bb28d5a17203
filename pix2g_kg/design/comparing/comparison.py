"""Compares a mapped site with its design: lays one on the other, matches their rooms, and finds what differs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from pix2g_kg.design.comparing.confirming import Plan, confirmed
from pix2g_kg.design.comparing.differences import find_differences
from pix2g_kg.design.comparing.faces import inner_faces, wall_faces
from pix2g_kg.design.comparing.gaps import Finding
from pix2g_kg.design.comparing.hints import read_hint
from pix2g_kg.design.comparing.measuring import scan_of
from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.plan.drawing import one_line
from pix2g_kg.mapping.corrections.kinds import LONGEST_NAME
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint, valid
from pix2g_kg.schema.transforms import moved_in_plan
from pix2g_kg.structure.registration.refining import Fit, Levels, refined
from pix2g_kg.structure.registration.search import SAME_FLOOR, Hint, register

LEAST_AGREEMENT = 0.5
"""If a smaller share of the mapped walls lies on the design's, it is another building."""
SAME_FRAME = 0.9
"""If this share lies there with nothing moved, no other fit is looked for."""
LEAST_SHARE = 0.3
"""Of the smaller of a mapped room and a design room, that the two must have in common."""
LONGEST_SUFFIX = 8
"""Characters kept free after a name for the number that tells rooms apart."""


class Match(NamedTuple):
    room: Node
    designed: Node
    name: str
    """The design's name, numbered where several mapped rooms lie in one designed room."""


@dataclass(frozen=True)
class Comparison:
    design: Graph
    fits: list[Fit]
    """From the site to the design. There are several if they tie, and the findings follow from the first."""
    matches: list[list[Match]]
    """For each fit."""
    findings: list[tuple[Node, Finding]]
    """With the design's storey."""
    unseen: list[Node]
    """Design walls of which the map shows too little to say."""


class MappedSite:
    """A site's graph and its points, ready to be compared with any number of designs."""

    def __init__(self, graph: Graph, points: Iterable[np.ndarray]) -> None:
        cloud = np.vstack([np.empty((0, 3)), *points])
        self._levels = [level for level in shapes.levels(graph) if level["Room"]]
        self._faces = [inner_faces(graph, level) for level in self._levels]
        self._scans = [scan_of(level, cloud) for level in self._levels]
        if not any(len(scan.points) for scan in self._scans):
            raise InputError(
                "This site has no mapped walls to compare. Name a site built from a scan or a map with --db."
            )

    def compare(self, design: Graph, hint: str | None = None) -> Comparison:
        """`hint` picks one of several fits; see `read_hint`."""
        levels = shapes.levels(design)
        faces = [wall_faces(design, level) for level in levels]
        fits = self._fits(levels, faces, hint)
        design_from_site, pairs = fits[0].target_from_source, fits[0].pairs
        findings, unseen = [], []
        for mapped, designed in pairs:
            level = levels[designed]
            found, unseen_here = find_differences(design, level, self._scans[mapped].moved(design_from_site))
            mapped_plan = Plan(self._levels[mapped], self._faces[mapped], design_from_site)
            found = confirmed(found, mapped_plan, Plan(level, faces[designed], np.eye(4)))
            findings += [(level["Storey"][0], finding) for finding in found]
            unseen += unseen_here
        visited = {designed for _, designed in pairs}
        unseen += [wall for index, level in enumerate(levels) if index not in visited for wall in level["Wall"]]
        return Comparison(design, fits, [self._matches(fit, levels) for fit in fits], findings, unseen)

    def _fits(self, levels: list[shapes.LevelNodes], faces: Levels, hint: str | None) -> list[Fit]:
        if hint:
            fits = self._search(faces, read_hint(hint, self._levels, levels))
        else:
            fits = self._fit_in_same_frame(faces) or self._search(faces, None)
        agreement = fits[0].agreement if fits else 0
        if agreement < LEAST_AGREEMENT:
            also = "the hint, and " if hint else ""
            raise InputError(
                f"The design does not fit this site: at best {agreement:.0%} of the mapped walls lie on its own. "
                f"Check {also}that both show the same building at the same scale."
            )
        return fits

    def _search(self, design: Levels, hint: Hint | None) -> list[Fit]:
        """The scan gives the finer fit. Where it is thin or mostly furniture, the mapped walls are fitted instead."""
        fits = []
        for fit in register(self._scans, design, hint):
            # Furniture lowers the scan's agreement, so that of the mapped walls is reported.
            fits.append(fit._replace(agreement=refined(fit, self._faces, design, reaches=()).agreement))
        return fits if fits and fits[0].agreement >= LEAST_AGREEMENT else register(self._faces, design, hint)

    def _fit_in_same_frame(self, design: Levels) -> list[Fit]:
        """The fit of a design that is drawn in the site's own coordinates, as its exports are. Empty for any other."""
        pairs = tuple(
            (i, j)
            for (i, mapped), (j, designed) in product(enumerate(self._faces), enumerate(design))
            if abs(mapped.elevation - designed.elevation) < SAME_FLOOR and len(mapped.points) and len(designed.points)
        )
        if not pairs:
            return []
        fit = refined(Fit(np.eye(4), pairs, 0.0), self._faces, design, reaches=())
        return [fit] if fit.agreement > SAME_FRAME else []

    def _matches(self, fit: Fit, levels: list[shapes.LevelNodes]) -> list[Match]:
        """Where several mapped rooms lie in one designed room, the one that shares most with it gets the plain name."""
        overlaps: list[_Overlap] = []
        for mapped, designed in fit.pairs:
            overlaps += _largest_overlaps(self._levels[mapped]["Room"], levels[designed]["Room"], fit)
        uses: Counter[str] = Counter()
        matches = {}
        for room, space, _ in sorted(overlaps, key=lambda overlap: -overlap.area):
            name = one_line(space["name"])[: LONGEST_NAME - LONGEST_SUFFIX] or room["name"]
            uses[name] += 1
            matches[room.uid] = Match(room, space, name if uses[name] == 1 else f"{name} ({uses[name]})")
        return [matches[room.uid] for level in self._levels for room in level["Room"] if room.uid in matches]


class _Overlap(NamedTuple):
    room: Node
    designed: Node
    area: float


def _largest_overlaps(rooms: list[Node], spaces: list[Node], fit: Fit) -> Iterator[_Overlap]:
    """Each mapped room with the designed room that it shares most with, if that is enough."""
    index = shapely.STRtree([footprint(space) for space in spaces])
    for room in rooms:
        outline = valid(shapely.transform(footprint(room), partial(moved_in_plan, fit.target_from_source)))
        areas = {near: outline.intersection(index.geometries[near]).area for near in sorted(index.query(outline))}
        best = max(areas, key=areas.__getitem__, default=None)
        if best is not None and areas[best] > LEAST_SHARE * min(outline.area, index.geometries[best].area):
            yield _Overlap(room, spaces[best], areas[best])
