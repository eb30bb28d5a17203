"""A comparison as rows and as a marked plan."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from pix2g_kg.design.comparing.comparison import Comparison
from pix2g_kg.exporters.formats import publish
from pix2g_kg.exporters.plan.drawing import Style
from pix2g_kg.exporters.plan.printing import write_plan
from pix2g_kg.exporters.plan.sheet import Mark
from pix2g_kg.exporters.shapes import site_of
from pix2g_kg.schema.transforms import moved

COLUMNS = ("mark", "change", "element", "metres", "storey", "name", "x", "y", "z", "design_id")
_MARKS = {
    "missing": (Style((250, 190, 185), (200, 30, 30), 0.35), "missing: designed, not built"),
    "extra": (Style((165, 225, 175), (20, 130, 60), 0.35), "extra: built, not designed"),
    "displaced": (Style((205, 180, 250), (110, 50, 200), 0.35), "displaced: built here instead"),
}


def difference_rows(comparison: Comparison) -> list[dict[str, Any]]:
    """x, y and z are in the site's frame, so that a robot can be sent to look."""
    site_from_design = np.linalg.inv(comparison.fits[0].target_from_source)
    rows = []
    for number, (storey, finding) in enumerate(comparison.findings, 1):
        change, element, outline, metres, designed = finding
        middle = np.array([outline.centroid.x, outline.centroid.y, storey["elevation"]])
        place = moved(site_from_design, middle).round(2) + 0.0  # Adding zero turns -0.0 into 0.0.
        name, design_id = (designed["name"], designed.props.get("design_id")) if designed else (None, None)
        values = number, change, element, round(metres, 2), storey["name"], name, *place.tolist(), design_id
        rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows


def fit_rows(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {
            "degrees": round(fit.degrees, 3) + 0.0,
            "agreement": round(fit.agreement, 3),
            "design_from_site": fit.target_from_source.tolist(),
            "rooms": [
                {"uid": room.uid, "was": room["name"], "name": name, "design_id": space.props.get("design_id")}
                for room, space, name in matches
            ],
        }
        for fit, matches in zip(comparison.fits, comparison.matches, strict=True)
    ]


def write_marked_plan(comparison: Comparison, path: Path) -> None:
    marks = [
        Mark(storey["level"], finding.outline, *_MARKS[finding.change], str(number))
        for number, (storey, finding) in enumerate(comparison.findings, 1)
    ]
    title = f"{site_of(comparison.design)['name']}: as built against design"
    publish(path, lambda draft: write_plan(comparison.design, draft, marks, title))
