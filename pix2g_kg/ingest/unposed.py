"""What becomes of a recording that does not say where its sensor was."""

from __future__ import annotations

from pix2g_kg.ingest.reading import Reading
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings


def without_poses(reading: Reading, complaint: str, settings: Settings) -> Reading:
    """`reading` gives scans whose pose is the identity, and `complaint` tells the user what is missing."""
    raise InputError(complaint)
