"""Which reader an input needs. A reader, and its library, is imported only when it is picked."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from pathlib import Path

from pix2g_kg.ingest.reading import DamageError, Reading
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
    Format("clouds.ply:open_ply", (".ply",), (b"ply\n", b"ply\r")),
    Format("clouds.las:open_las", (".las", ".laz"), (b"LASF",)),
    Format("clouds.e57:open_e57", (".e57",), (b"ASTM-E57",)),
    Format("clouds.text:open_text_cloud", (".xyz", ".xyzn", ".xyzrgb", ".pts", ".asc", ".csv", ".tsv", ".txt")),
    Format("clouds.kitti:open_kitti_scan", (".bin",)),
)
BAGS = Format("ros.bags:open_bag", (".bag", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd"), (b"#ROSBAG", b"\x89MCAP"))
ROS_MAPS = Format("ros_map:open_ros_map", (".yaml", ".yml"))
FORMATS = (
    *CLOUDS,
    Format("clouds.octomap:open_octomap", (".bt",), (b"# Octomap OcTree binary file",)),
    ROS_MAPS,
    BAGS,
    Format("carmen:open_carmen", (".log", ".clf", ".log.gz", ".clf.gz"), (b"# CARMEN", b"FLASER ")),
)
_ADVICE = {
    (".pgm", ".png", ".bmp", ".jpg"): "An image has no scale. Give the map's YAML file, which names the image.",
    (".ot",): "Convert it to .bt with OctoMap's convert_octree.",
    (".pcap",): "It holds raw packets. Run the LiDAR's driver and a SLAM system on them, and record a bag.",
    (".zip", ".gz", ".tgz", ".tar", ".7z", ".xz"): "Unpack it first.",
}


def open_file(path: Path, settings: Settings) -> Reading:
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise DamageError(f"{path} is empty. Copy or export it again.")
    name = path.name.lower()
    signed = [each for each in FORMATS if start.startswith(each.signatures)]
    if found := signed or [each for each in FORMATS if name.endswith(each.suffixes)]:
        return found[0].open(path, settings)
    known = f"Give one of {', '.join(suffix for each in FORMATS for suffix in each.suffixes)}, or a folder."
    advice = next((advice for suffixes, advice in _ADVICE.items() if name.endswith(suffixes)), known)
    raise InputError(f"{path} is in no format that pix2g reads. {advice}")
