"""Works out what a folder holds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from pix2g_kg.ingest.formats import BAGS, CLOUDS, FORMATS, ROS_MAPS, open_file
from pix2g_kg.ingest.reading import Reading, blaming
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Observation
from pix2g_kg.schema.settings import Settings

_SURVEY_SUFFIXES = (".las", ".laz", ".e57")
"""Files of these kinds carry their own place, so a folder of them needs no poses."""
_SIDE_FILE = re.compile(r"pose|traj|groundtruth|times|calib|intrinsic|readme|licen[cs]e|^gt\b|odom|^(tum|kitti)\.")
_POSE_SUFFIXES = (".txt", ".csv", ".tsv", ".tum", ".kitti"), (".json",)
"""HBA's pose.json is a table like the others."""
_POSE_NAMES = (
    r"poses?|trajectory|traj|groundtruth",
    r".*(opt|pgo|correct).*(pose|traj).*",
    r".*(pose|traj|odom|tum|kitti|\bgt\b).*",
)
"""The likeliest first."""


def open_folder(folder: Path, settings: Settings) -> Reading:
    from pix2g_kg.ingest.rgbd.layouts import is_rgbd_folder

    files = files_in(folder)
    bags = [path for path in files if path.name.lower().endswith(BAGS.suffixes)]
    # Playing a compressed bag leaves its unpacked files behind.
    if bags := [path for path in bags if path.with_name(f"{path.name}.zstd") not in bags]:
        from pix2g_kg.ingest.ros.bags import open_bags

        return open_bags(bags, settings, str(folder))
    if is_rgbd_folder(folder):
        from pix2g_kg.ingest.rgbd.folder import open_rgbd

        return open_rgbd(folder, settings)
    if len(clouds := _clouds(folder)) > 1:
        from pix2g_kg.ingest.scan_folder import open_scans

        if clouds[0].suffix.lower() in _SURVEY_SUFFIXES and not find_pose_file(folder, clouds):
            return _open_tiles(clouds, settings)
        return open_scans(folder, clouds, settings)
    readable = [path for path in files if any(path.name.lower().endswith(each.suffixes) for each in FORMATS)]
    readable = [path for path in readable if not _SIDE_FILE.search(path.name.lower())]
    if len(only := [path for path in readable if path.suffix.lower() in ROS_MAPS.suffixes] or readable) == 1:
        reading = open_file(only[0], settings)
        return replace(reading, files=reading.files or only)
    if only:
        raise InputError(f"{folder} holds several inputs, such as {only[0].name} and {only[1].name}. Give one of them.")
    raise InputError(f"{folder} holds no bag, map, clouds or RGB-D frames. Give the folder or file that has them.")


def find_pose_file(folder: Path, series: list[Path]) -> Path | None:
    """The one for all of a series of scans or images."""
    near = sorted({*files_in(folder), *files_in(series[0].parent)} - set(series))
    for suffixes, name in product(_POSE_SUFFIXES, _POSE_NAMES):
        tables = [path for path in near if path.suffix.lower() in suffixes]
        found = [path for path in tables if any(re.fullmatch(name, text.lower()) for text in (path.stem, path.name))]
        if len(found) > 1:
            raise InputError(f"{folder} has two pose files, {found[0].name} and {found[1].name}. Keep one.")
        if found:
            return found[0]
    return None


def files_in(folder: Path) -> list[Path]:
    return _in_order(path for path in folder.iterdir() if path.is_file())


def _in_order(paths: Iterable[Path]) -> list[Path]:
    """In the order of counting, so that 10 follows 9. Names that start with a dot are a file manager's litter."""

    def counting(path: Path) -> list[tuple[int, float, str]]:
        parts = re.split(r"(\d+(?:\.\d+)?)", path.name)
        return [(1, float(part), "") if index % 2 else (0, 0, part) for index, part in enumerate(parts)]

    return sorted((path for path in sorted(paths) if path.name[0] != "."), key=counting)


def largest_series(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The most files named alike but for their numbers, in the folder, in one just below it, or one to a folder."""
    series: dict[tuple[Path, str], list[Path]] = {}
    for place in (folder, *_in_order(path for path in folder.iterdir() if path.is_dir())):
        for path in files_in(place):
            if path.suffix.lower() in suffixes and not _SIDE_FILE.search(path.name.lower()):
                tile = path.suffix.lower() in _SURVEY_SUFFIXES
                if place != folder and place.name.isdecimal():
                    series.setdefault((folder, f"*/{path.name}"), []).append(path)
                series.setdefault((place, "" if tile else re.sub(r"[\d._-]+", "", path.name.lower())), []).append(path)
    return max(series.values(), key=len, default=[])


def _clouds(folder: Path) -> list[Path]:
    suffixes = tuple(suffix for each in CLOUDS for suffix in each.suffixes)
    # A data set's labels are often text files, one beside each scan.
    clouds = largest_series(folder, tuple(suffix for suffix in suffixes if suffix not in (".txt", ".csv")))
    return clouds if len(clouds) > 1 else largest_series(folder, suffixes)


def _open_tiles(paths: list[Path], settings: Settings) -> Reading:
    tiles = []
    for path in paths:
        with blaming(path):
            tiles.append(open_file(path, settings))

    def read() -> Iterator[Observation]:
        for path, tile in zip(paths, tiles, strict=True):
            with blaming(path):
                yield from tile.read()

    return Reading("map", read, sum(tile.count or 1 for tile in tiles), paths)
