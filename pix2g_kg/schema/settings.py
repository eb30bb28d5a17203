"""The few choices that are the user's. They are saved in the site folder beside the results."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    segmenter: Literal["learned", "classical"] = "learned"
    units: Literal["auto", "m", "cm", "mm", "ft", "in"] = "auto"
    """Length unit of cloud files."""
    up: Literal["auto", "z", "-z", "y", "-y", "x", "-x"] = "auto"
    """The axis of the input that points roughly up."""
    crs: str = ""
    """Coordinate reference system of the input, such as EPSG:25832."""
