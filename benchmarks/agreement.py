"""How far two graphs of one building agree."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment

from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import LABELS


def room_ious(rooms: list[Node], others: list[Node]) -> np.ndarray:
    """(rooms, others), and 0 across storeys."""
    one, other = (shapely.from_wkt([room["footprint"] for room in each]) for each in (rooms, others))
    level = np.abs(np.subtract.outer(*([room["floor_z"] for room in each] for each in (rooms, others)))) < 1
    shared = shapely.area(shapely.intersection(one[:, None], other)) * level
    return shared / (shapely.area(one)[:, None] + shapely.area(other) - shared)


def mean_iou(reference: Graph, graph: Graph) -> float:
    """In per cent, over the reference's rooms, matched one to one."""
    ious = room_ious(reference.labelled("Room"), graph.labelled("Room"))
    return float(100 * ious[linear_sum_assignment(-ious)].sum() / len(ious))


def unequal_counts(reference: Graph, graph: Graph) -> dict[str, tuple[int, int]]:
    """Nodes by label, where the two graphs differ in that."""
    counts = {label: (len(reference.labelled(label)), len(graph.labelled(label))) for label in LABELS}
    return {label: pair for label, pair in counts.items() if pair[0] != pair[1]}
