"""Which reader an input needs. A reader, and its library, is imported only when it is picked."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from pathlib import Path

from pix2g_kg.ingest.reading import Reading
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings


@dataclass(frozen=True)
class Format:
    reader: str
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()
    """How its files begin. This outranks the suffix."""

    def open(self, path: Path, settings: Settings) -> Reading:
        return pkgutil.resolve_name(f"pix2g_kg.ingest.{self.reader}")(path, settings)


CLOUDS = (
    Format("clouds.pcd:open_pcd", (".pcd",), (b"# .PCD",)),
    Format("clouds.las:open_las", (".las", ".laz"), (b"LASF",)),
)
FORMATS = (
    *CLOUDS,
    Format("clouds.octomap:open_octomap", (".bt",), (b"# Octomap OcTree binary file",)),
    Format("ros_map:open_ros_map", (".yaml", ".yml")),
    Format("carmen:open_carmen", (".log", ".clf", ".log.gz", ".clf.gz"), (b"# CARMEN", b"FLASER ")),
)


def open_reading(path: Path, settings: Settings) -> Reading:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.is_dir() and pkgutil.resolve_name("pix2g_kg.ingest.rgbd.layouts:is_rgbd_folder")(path):
        return Format("rgbd.folder:open_rgbd", ()).open(path, settings)
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise InputError(f"{path} is empty. Copy or export it again.")
    signed = [each for each in FORMATS if start.startswith(each.signatures)]
    named = [each for each in FORMATS if path.name.lower().endswith(each.suffixes)]
    if signed or named:
        return (signed or named)[0].open(path, settings)
    known = ", ".join(suffix for each in FORMATS for suffix in each.suffixes)
    raise InputError(f"{path} is in no format that pix2g reads. Give one of: {known}.")
