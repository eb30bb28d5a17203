"""A mapped site held against its design: the fit, the rooms' names, and what was built otherwise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely.affinity

from pix2g_kg.design.comparing.alignment import Faces, MappedFaces
from pix2g_kg.design.comparing.confirming import MappedLevel, confirmed
from pix2g_kg.design.comparing.differences import find_differences
from pix2g_kg.design.comparing.gaps import Finding
from pix2g_kg.design.comparing.surfaces import Surfaces, find_surfaces
from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.plan.drawing import one_line
from pix2g_kg.mapping.corrections.kinds import LONGEST_NAME
from pix2g_kg.queries.cypher.mistakes import nearest
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.structure.registration.refining import Fit, refined
from pix2g_kg.structure.registration.search import SAME_FLOOR, Hint, register

LEAST_AGREEMENT = 0.5
"""If a smaller share of the mapped walls lies on the design's, it is another building."""
SAME_FRAME = 0.9
"""If this share lies there with nothing moved, no other fit is looked for."""
LEAST_SHARE = 0.3
"""Of the smaller of a mapped room and a design room, that the two must have in common."""


class Match(NamedTuple):
    room: Node
    designed: Node
    name: str
    """The design's name, numbered where several mapped rooms lie in one designed room."""


@dataclass(frozen=True)
class Comparison:
    design: Graph
    fits: list[Fit]
    """More than one if they tie. All else follows from the first."""
    matches: list[list[Match]]
    """For each fit."""
    findings: list[tuple[Node, Finding]]
    """With the design's storey."""
    unseen: list[Node]
    """Design walls of which the map shows too little to say."""


class MappedSite:
    def __init__(self, graph: Graph, points: Iterable[np.ndarray]) -> None:
        self._levels = [level for level in shapes.levels(graph) if level["Room"]]
        self._rooms = [level["Room"] for level in self._levels]
        self._faces = [MappedFaces(graph, level) for level in self._levels]
        self._surfaces = find_surfaces(self._levels, points)
        if not any(len(surfaces.posts) for surfaces in self._surfaces):
            raise InputError(
                "This site has no mapped walls to compare. Name a site built from a scan or a map with --db."
            )

    def compare(self, design: Graph, hint: str | None = None) -> Comparison:
        """`hint` reads 'MAPPED ROOM=DESIGN ROOM', each by name, number or uid, or 'X,Y[,Z]=DESIGN ROOM'."""
        levels = shapes.levels(design)
        faces = [Faces(design, level) for level in levels]
        if hint:
            fits = self._searched(faces, self._hint(hint, levels))
        else:
            fits = self._as_it_lies(faces) or self._searched(faces, None)
        if not fits or fits[0].agreement < LEAST_AGREEMENT:
            share = fits[0].agreement if fits else 0
            raise InputError(
                f"The design does not fit this site: at best {share:.0%} of the mapped walls lie on its own. "
                f"Check {'the hint, and ' * bool(hint)}that both show the same building at the same scale."
            )
        findings, unseen = [], []
        for mapped, designed in fits[0].pairs:
            built: Surfaces = self._surfaces[mapped].moved(fits[0].design_from_site)
            found, hidden = find_differences(design, levels[designed], built)
            found = confirmed(found, MappedLevel(self._levels[mapped], fits[0].design_from_site), levels[designed])
            findings += [(levels[designed]["Storey"][0], finding) for finding in found]
            unseen += hidden
        visited = {designed for _, designed in fits[0].pairs}
        unseen += [wall for index, level in enumerate(levels) if index not in visited for wall in level["Wall"]]
        return Comparison(design, fits, [self._matches(fit, levels) for fit in fits], findings, unseen)

    def _searched(self, designed: list[Faces], hint: Hint | None) -> list[Fit]:
        """Points give the finer fit. Where they are thin or mostly furniture, the mapped walls stand in."""
        fits = [
            fit._replace(agreement=refined(fit, self._faces, designed, reaches=()).agreement)
            for fit in register(self._surfaces, designed, hint)
        ]
        return fits if fits and fits[0].agreement >= LEAST_AGREEMENT else register(self._faces, designed, hint)

    def _as_it_lies(self, designed: list[Faces]) -> list[Fit]:
        """The fit of a design that is drawn in the site's own coordinates, as its exports are. Empty for any other."""
        pairs = tuple(
            (mapped, drawn)
            for (mapped, one), (drawn, other) in product(enumerate(self._faces), enumerate(designed))
            if abs(one.elevation - other.elevation) < SAME_FLOOR and len(one.posts) and len(other.points)
        )
        fits = [refined(Fit(np.eye(4), pairs, 0.0), self._faces, designed, reaches=())] if pairs else []
        return [fit for fit in fits if fit.agreement > SAME_FRAME]

    def _matches(self, fit: Fit, levels: list[dict[str, list[Node]]]) -> list[Match]:
        (a, b, _, x), (c, d, _, y) = fit.design_from_site[:2]
        shared = []
        for mapped, designed in fit.pairs:
            spaces = shapely.STRtree([footprint(room) for room in levels[designed]["Room"]])
            for room in self._rooms[mapped]:
                outline = shapely.affinity.affine_transform(footprint(room), [a, b, c, d, x, y]).buffer(0)
                areas = {n: outline.intersection(spaces.geometries[n]).area for n in sorted(spaces.query(outline))}
                best = max(areas, key=areas.__getitem__, default=None)
                if best is not None and areas[best] > LEAST_SHARE * min(outline.area, spaces.geometries[best].area):
                    shared.append((areas[best], room, levels[designed]["Room"][best]))
        taken: Counter[str] = Counter()
        matches = {}
        for _, room, space in sorted(shared, key=lambda row: -row[0]):
            name = one_line(space["name"])[: LONGEST_NAME - 8] or room["name"]
            taken[name] += 1
            matches[room.uid] = Match(room, space, name if taken[name] == 1 else f"{name} ({taken[name]})")
        return [matches[room.uid] for rooms in self._rooms for room in rooms if room.uid in matches]

    def _hint(self, text: str, levels: list[dict[str, list[Node]]]) -> Hint:
        here, _, there = (part.strip() for part in text.partition("="))
        if not here or not there:
            raise InputError(f"Cannot read the hint {text!r}. Write MAPPED ROOM=DESIGN ROOM, or X,Y=DESIGN ROOM.")
        design_level, space = _named(there, [level["Room"] for level in levels], "The design")
        try:
            x, y, *z = map(float, here.split(","))
        except ValueError:
            level, room = _named(here, self._rooms, "The site")
            return Hint(level, room.position[:2], design_level, footprint(space))
        if not np.isfinite([x, y, *z]).all() or len(z) > 1:
            raise InputError(f"Cannot read {here!r} as X,Y or X,Y,Z in metres.")
        under = [n for n, surfaces in enumerate(self._surfaces) if z and surfaces.elevation < z[0] + 0.5]
        return Hint(max(under, default=0), (x, y), design_level, footprint(space))


def _named(word: str, levels: list[list[Node]], where: str) -> tuple[int, Node]:
    rooms = [(level, room) for level, rooms in enumerate(levels) for room in rooms]
    for key in (lambda room: room["name"], lambda room: room.uid, shapes.room_number):
        found = [(level, room) for level, room in rooms if key(room).casefold() == word.casefold()]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{where} has {len(found)} rooms called {word!r}. Pick another room for the hint.")
    raise NotFoundError(f"{where} has no room {word!r}. {nearest(word, [room['name'] for _, room in rooms])}")
