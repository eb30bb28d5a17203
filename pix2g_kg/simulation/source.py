"""A simulated mission as a source like any recording."""

from __future__ import annotations

from pix2g_kg.ingest.reading import Reading
from pix2g_kg.ingest.sources import Source
from pix2g_kg.schema.settings import Settings
from pix2g_kg.simulation.mission import FRAME_RATE, SCAN_RATE, walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.route import Route


def office_source(seed: int, storeys: int = 2, rooms_per_storey: int = 12, settings: Settings | None = None) -> Source:
    """It carries observations only. For the truth, give `make_office` the same arguments and a yaw of 0."""
    world = make_office(seed, storeys, rooms_per_storey, yaw=0.0)
    count = round(Route(world).duration * (SCAN_RATE + FRAME_RATE))
    reading = Reading("recording", lambda: walk(world, seed), count)
    fingerprint = f"office-{seed}-{storeys}-{rooms_per_storey}"
    return Source("the simulated office", fingerprint, "robot", reading, settings or Settings())
