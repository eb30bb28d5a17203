"""What the cameras of a site looked for, and what its objects look like. Both lie in the site folder."""

from __future__ import annotations

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.graph import Graph


class Looks:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def classes(self, graph: Graph) -> set[str]:
        return set()
