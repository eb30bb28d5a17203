"""What a file's coordinate reference system means, however the file spells it."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pyproj import CRS


class ReferenceSystem(NamedTuple):
    """A part is None where the file names none that PROJ knows."""

    plan: CRS | None = None
    height: CRS | None = None

    @property
    def in_degrees(self) -> bool:
        return self.plan is not None and self.plan.is_geographic

    @property
    def metres_across(self) -> float | None:
        """The length of the unit of x and y."""
        return None if self.plan is None or self.in_degrees else self.plan.axis_info[0].unit_conversion_factor

    @property
    def metres_up(self) -> float | None:
        return None if self.height is None else self.height.axis_info[-1].unit_conversion_factor

    @property
    def projection(self) -> CRS | None:
        """The plan, if it is a map projection in metres. No other system describes a graph's x and y."""
        return self.plan.to_2d() if self.plan and self.plan.is_projected and self.metres_across == 1 else None

    @property
    def code(self) -> str:
        """Of the projection, such as EPSG:25832; empty if it has none."""
        if not (projection := self.projection):
            return ""
        stated = projection.to_json_dict().get("id", {})
        number = stated["code"] if stated.get("authority") == "EPSG" else projection.to_epsg()
        return f"EPSG:{number}" if number else ""


def reference_system(text: str) -> ReferenceSystem:
    """Takes WKT 1 or 2, a code, a PROJ string or a full name. Other text counts by the EPSG codes that it cites."""
    if not (parts := _parts(text.strip(" \0\r\n"))):
        # WKT cites the geographic system under its projection too, so such a code says nothing.
        cited = [part for code in re.findall(r"(?i)EPSG\W*(\d+)", text)[-40:] for part in _parts(f"EPSG:{code}")]
        parts = [part for part in reversed(cited) if part.is_projected or part.is_vertical]
    plan = next((part for part in parts if not part.is_vertical), None)
    height = next((part for part in parts if part.is_vertical or len(part.axis_info) == 3), None)
    return ReferenceSystem(plan, height)


def _parts(text: str) -> list[CRS]:
    if not text:
        return []
    import pyproj

    with suppress(pyproj.exceptions.CRSError):
        whole = pyproj.CRS.from_user_input(text)
        # PROJ answers a mere word, such as 'local', with the system whose name is most like it.
        if re.search(r"[\[:=]|^\d+$", text) or whole.name == text:
            return [_unbound(part) for part in _unbound(whole).sub_crs_list or [whole]]
    return []


def _unbound(system: CRS) -> CRS:
    """Without the shift to WGS 84 that older WKT carries."""
    return system.source_crs if system.is_bound and system.source_crs else system
