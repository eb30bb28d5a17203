"""Gives mapped rooms the design's names, as corrections that outlast further mapping and can be undone."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pix2g_kg.design.comparing.comparison import Match
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.corrections import Rename
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.store.folder import SiteFolder


def take_over_names(db: Path, matches: Sequence[Match]) -> int:
    """Returns how many rooms changed their names."""
    renames = [Rename(uid=match.room.uid, name=match.name) for match in matches if match.room["name"] != match.name]
    if not renames:
        return 0
    try:
        folder = SiteFolder.open(db, write=True)
    except SiteError as error:
        raise SiteError(f"{error} To compare without renaming rooms, give --keep-names.") from error
    with folder:
        mapper = Mapper(folder)
        for rename in renames:
            mapper.correct(rename)
    return len(renames)
