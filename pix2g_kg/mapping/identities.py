"""Decides which of the things just found are things already known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.mapping.shapes import shared_area

SAME_ROOM = 0.25
"""Least share of the smaller of two footprints that they have in common, if one continues the other."""


def match_uids(known: Mapping[str, Geometry], found: Sequence[Geometry]) -> tuple[list[str | None], dict[str, int]]:
    """Matches by shared area, so in a merge or a split the largest part keeps the uid.

    Returns the uid of each found shape (None if it is new), and which shape took over each uid left without one.
    """
    uids: list[str | None] = [None] * len(found)
    if not known or not found:
        return uids, {}
    names, old, new = list(known), np.array(list(known.values()), object), np.array(found, object)
    olds, news = shapely.STRtree(new).query(old, predicate="intersects")
    shared = shared_area(old[olds], new[news])
    enough = shared > SAME_ROOM * np.minimum(shapely.area(old[olds]), shapely.area(new[news]))
    successors: dict[str, int] = {}
    kept = set()
    largest_first = np.lexsort((news, olds, -shared.round(3)))
    for pair in largest_first[enough[largest_first]].tolist():
        uid, index = names[olds[pair]], int(news[pair])
        if uid not in kept and uid not in successors:
            if uids[index] is None:
                uids[index] = uid
                kept.add(uid)
            else:
                successors[uid] = index
    return uids, successors
