"""The transform that makes a cloud metric, z-up and level."""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import METRES, Settings
from pix2g_kg.structure.levelling.facets import Facets, find_facets
from pix2g_kg.structure.levelling.strays import subsample, without_strays
from pix2g_kg.structure.levelling.units import guess_scale
from pix2g_kg.structure.levelling.uprightness import upright_cues
from pix2g_kg.structure.levelling.vertical import find_vertical, told_up, turn_to_z

Z_UP_PRIOR, OTHER_UP_PRIOR = 2.0, 0.6
"""Log-odds, before looking, that z points up and not down; and the same for a vertical along x or y."""
SURE = 0.5
"""Log-odds. With less either way, the user is asked."""


def find_frame(points: np.ndarray, settings: Settings, *, z_is_vertical: bool = False) -> np.ndarray:
    """`map_from_input`, scale included: the identity for a metric, z-up cloud that is level within a degree.

    With `z_is_vertical`, only the tilt is looked for, and whether z points up or down.
    """
    points = without_strays(subsample(points, 400_000))
    centre = np.median(subsample(points, 10_000), axis=0)
    points = points - centre
    scale = METRES[settings.units] if settings.units != "auto" else guess_scale(points, settings.up)
    points *= scale
    facets = find_facets(points)
    if settings.up == "auto":
        vertical = told_up(facets, "z") if z_is_vertical else find_vertical(points, facets)
        up = _pointing_up(vertical, points, facets, origin=-scale * centre)
    else:
        up = told_up(facets, settings.up)
    frame = np.eye(4)
    frame[:3, :3] = scale * turn_to_z(up)
    if up[2] > math.cos(math.radians(45)) and np.abs(centre).max() * scale > 1000:
        # Surveyed coordinates stay where they are, which turning about a far origin would not do.
        frame[:3, 3] = scale * centre - frame[:3, :3] @ centre
    return frame


def _pointing_up(vertical: np.ndarray, points: np.ndarray, facets: Facets, origin: np.ndarray) -> np.ndarray:
    axis, turn = "xyz"[vertical.argmax()], turn_to_z(vertical)
    cues = upright_cues(points @ turn.T, facets.planes(vertical)[0], facets.spacing, turn @ origin)
    odds = sum(cues) + (Z_UP_PRIOR if axis == "z" else OTHER_UP_PRIOR)
    if abs(odds) < SURE:
        raise InputError(f"The cloud may be upside down, but the evidence is weak. Give --up ({axis} or -{axis}).")
    return vertical if odds > 0 else -vertical
