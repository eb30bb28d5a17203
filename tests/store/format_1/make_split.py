"""Made `split.tar.xz`: a site of storage format 1 with a split corridor. Run it as `make.py` says."""

import tarfile
from pathlib import Path

from pix2g_kg.schema.corrections import NoGo, Rename, Split

import pix2g_kg
from tests.mapping.floors import room_at, write_map

corridor = room_at(pix2g_kg.build(write_map(Path("input")), db="split").graph, 7, 2).uid
with pix2g_kg.live("split") as mapper:
    mapper.correct(Split(uid=corridor, start=(5, 1.5), end=(5, 2.5)))
    small = room_at(mapper.folder.graph(), 3, 2).uid
    for correction in (Rename(uid=corridor, name="Hall"), Rename(uid=small, name="Porch"), NoGo(uid=small)):
        mapper.correct(correction)
with tarfile.open("split.tar.xz", "w:xz") as archive:
    archive.add("split/site.sqlite")
