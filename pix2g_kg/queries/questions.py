"""What a planner can ask of a site."""

from __future__ import annotations

from pix2g_kg.queries.reader import Reader


class Questions:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
