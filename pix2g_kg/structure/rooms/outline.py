"""A room's cells as the cheapest chain of straight sides: each side has a price, and so has straying from the cells.

A side that is not square to the room costs more, so ragged cells come out square while slanted and curved walls stay.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from pix2g_kg.structure.plan import Point2
from pix2g_kg.structure.rooms.corners import Side, polygon, tidied
from pix2g_kg.structure.topdown import CELL

BEND = 0.055
"""Metres. A corner may lie wherever the cells bend by more than this, which a slanted wall's staircase does not."""
CLEAN_PRICE, RAGGED_PRICE = 0.001, 0.02
"""Of a side, in square metres of distance per metre of outline: straying 3 cm and 14 cm along one metre."""
SLANT_PRICE = 2.0
"""A side that is not square to the room costs this many sides more."""
DETOUR_PRICE = 0.008
"""Per metre of outline that a side cuts short. This keeps a thin wall that juts into a room."""
LONGEST_SPAN = 100
"""Bends that one side may pass over, which keeps time in proportion to the outline."""
WALL_LENGTH = 1.0
"""Metres. An outline is ragged where it is neither straight for this long nor square."""
GENTLE_TURN = math.radians(35)
"""Or unless it keeps turning one way by less than this, as a curved wall does."""
SHARED_DIRECTION = 2.0
"""Metres. The direction that the other rooms share counts as a wall this long."""
SMALLEST_HOLE = 0.5
"""Square metres. A pillar smaller than this counts as part of the room."""


def trace(rooms: Sequence[tuple[np.ndarray, Point2]]) -> list[list[list[Side]]]:
    """For each mask and the place of its first cell, the rings of its largest piece, outer one first."""
    contours = [_contours(mask, corner) for mask, corner in rooms]
    votes = [np.hstack([ring.votes for ring in rings]) for rings in contours]
    shared = _main_direction(np.hstack([[[0.0], [CELL]], *votes]))
    traced = []
    for rings, own in zip(contours, votes, strict=True):
        heading = _main_direction(np.hstack([[[shared], [SHARED_DIRECTION]], own]))
        if abs(math.remainder(heading - shared, math.pi / 2)) * own[1].max(initial=0) < CELL:
            heading = shared
        untidy = (own[1] < WALL_LENGTH) & ((np.cos(4 * (own[0] - heading)) < 0.8) | (own[1] < WALL_LENGTH / 3))
        ragged = own[1, untidy & ~np.concatenate([ring.curved for ring in rings])].sum() / max(own[1].sum(), CELL)
        price = float(np.interp(ragged, [0.08, 0.3], [CLEAN_PRICE, RAGGED_PRICE]))
        chain = [tidied(ring.sides(heading, price)) for ring in rings]
        # Coarse sides may cross where the cells are thin, which would cut a part of the room off.
        if price > CLEAN_PRICE and polygon(chain[:1]).area < 0.93 * rings[0].area:
            chain = [tidied(ring.sides(heading, CLEAN_PRICE)) for ring in rings]
        traced.append(chain)
    return traced


def _contours(mask: np.ndarray, corner: Point2) -> list[_Contour]:
    # At half a cell, so that a wall one cell thick keeps both its faces.
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 0, 1, 0, 1, cv2.BORDER_CONSTANT)
    nodes = cv2.resize(padded, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    cv2.dilate(nodes, np.ones((2, 2), np.uint8), dst=nodes)
    contours, family = cv2.findContours(nodes, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    areas = np.array([cv2.contourArea(contour) for contour in contours]) * (CELL / 2) ** 2
    outer = int(areas.argmax())
    holes = np.flatnonzero((family[0, :, 3] == outer) & (areas > SMALLEST_HOLE))
    return [_Contour(contours[index][::-2, 0] * (CELL / 2), corner) for index in (outer, *holes)]


def _main_direction(votes: np.ndarray) -> float:
    """The heading, up to quarter turns, that the long sides share. `votes` are (2, n) headings and lengths."""
    angles, lengths = votes[:, np.argsort(-votes[1], kind="stable")[:200]]
    turns = np.exp(4j * angles)
    alike = (turns[:, None] * turns.conj()).real > math.cos(4 * math.radians(4))
    chosen = alike[np.argmax(alike @ lengths**2)]
    return float(np.angle(turns[chosen] @ lengths[chosen] ** 3)) / 4


class _Contour:
    """A closed chain of cell corners, with running sums from which a line fits any stretch at once."""

    def __init__(self, xy: np.ndarray, corner: Point2) -> None:
        x, y = xy.T
        first = int(np.argmax((x - x.mean()) ** 2 + (y - y.mean()) ** 2))  # surely a corner
        xy = np.concatenate([xy[first:], xy[: first + 1]])
        # The index rides along as z.
        line = shapely.simplify(shapely.linestrings(*xy.T, np.arange(len(xy))), BEND, preserve_topology=False)
        bends = shapely.get_coordinates(line, include_z=True)[:, 2].astype(int)
        x, y = ((xy[1:] + xy[:-1]) / 2).T
        dx, dy = (xy[1:] - xy[:-1]).T
        step = np.sqrt(dx * dx + dy * dy)
        sums = np.zeros((6, len(xy)))
        np.cumsum(step * [np.ones_like(x), x, y, x * x, y * y, x * y], axis=1, out=sums[:, 1:])
        self.corner, self.bends, self.sums = corner, xy[bends], sums[:, bends]
        lengths = np.hypot(*np.diff(self.bends, axis=0).T)
        self.walked = np.append(0, lengths.cumsum())
        _, _, _, xx, yy, cross = _central(np.diff(self.sums))
        self.votes = np.array([np.arctan2(2 * cross, xx - yy) / 2, lengths])
        chords = np.diff(self.bends, axis=0) @ (1, 1j)
        turns = np.angle(chords * np.roll(chords, 1).conj())
        gentle = np.abs(turns) < GENTLE_TURN
        self.curved = gentle & np.roll(gentle, -1) & (turns * np.roll(turns, -1) > 0)

    @property
    def area(self) -> float:
        return cv2.contourArea(self.bends.astype(np.float32))

    def sides(self, heading: float, price: float) -> list[Side]:
        count = len(self.bends)
        last = np.arange(1, count)[:, None]
        first = (last - np.arange(min(count - 1, LONGEST_SPAN), 0, -1)).clip(0)
        length, x, y, xx, yy, cross = _central(self.sums[:, 1:, None] - self.sums.take(first, axis=1))
        chord = self.bends[1:, None] - self.bends.take(first, axis=0)
        half, lean = (xx + yy) / 2, (xx - yy) / 2 * math.cos(2 * heading) + cross * math.sin(2 * heading)
        square, slanted = half - np.abs(lean), half - np.sqrt((xx - yy) ** 2 / 4 + cross**2) + SLANT_PRICE * price
        walked = self.walked[last] - self.walked.take(first)
        detour = walked - np.sqrt(chord[..., 0] ** 2 + chord[..., 1] ** 2)
        cost = np.minimum(square, slanted) + DETOUR_PRICE * detour + price
        cost[walked > 0.5 * self.walked[-1]] = np.inf

        chosen = _cheapest_chain(cost)
        is_square = square[chosen] <= slanted[chosen]
        square_angles = heading + math.pi / 2 * (lean[chosen] < 0)
        angles = np.where(is_square, square_angles, np.arctan2(2 * cross[chosen], xx[chosen] - yy[chosen]) / 2)
        along = np.column_stack([np.cos(angles), np.sin(angles)])
        along *= np.copysign(1, (along * chord[chosen]).sum(axis=1, keepdims=True))
        # Clutter only ever juts into a room, so the wall is at the back of a ragged stretch.
        raggedness = np.sqrt(np.maximum(square[chosen] / length[chosen] - (CELL / 2) ** 2, 0)) * is_square
        shift = self.corner + raggedness[:, None] * along[:, ::-1] * (1, -1)
        places = self.bends[first[chosen]], self.bends[chosen[0] + 1], np.column_stack([x[chosen], y[chosen]])
        rows = np.hstack([*(place + shift for place in places), along]).tolist()
        return [
            Side((x0, y0), (x1, y1), x, y, dx, dy, flag)
            for (x0, y0, x1, y1, x, y, dx, dy), flag in zip(rows, is_square.tolist(), strict=True)
        ]


def _cheapest_chain(cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of the sides to take. Row i prices those that end at bend i + 1, the longest first."""
    count, span = cost.shape
    best, choices = np.zeros(count + span), []
    for row, prices in enumerate(cost):
        totals = best[row : row + span] + prices
        choices.append(choice := totals.argmin())
        best[row + span] = totals[choice]
    chain, row = [], count - 1
    while row >= 0:
        chain.append((row, choices[row]))
        row -= span - choices[row]
    rows, columns = np.array(chain[::-1]).T
    return rows, columns


def _central(sums: np.ndarray) -> tuple[np.ndarray, ...]:
    """Length, centre and second moments about the centre."""
    length, x, y, xx, yy, cross = sums
    mean_x, mean_y = x / length, y / length
    return length, mean_x, mean_y, xx - x * mean_x, yy - y * mean_y, cross - x * mean_y
