"""Finds the numbered files of a folder, and the file with their poses."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import product
from pathlib import Path

from pix2g_kg.schema.errors import InputError

SURVEY_SUFFIXES = (".las", ".laz", ".e57")
"""Files of these kinds carry their own place, so a folder of them needs no poses."""
SIDE_FILE = re.compile(r"pose|traj|groundtruth|times|calib|intrinsic|readme|licen[cs]e|^gt\b|odom|^(tum|kitti)\.")
_POSE_SUFFIXES = (".txt", ".csv", ".tsv", ".tum", ".kitti"), (".json",)
"""HBA's pose.json is a table like the others."""
_POSE_NAMES = (
    r"poses?|trajectory|traj|groundtruth",
    r".*(opt|pgo|correct).*(pose|traj).*",
    r".*(pose|traj|odom|tum|kitti|\bgt\b).*",
)
"""The likeliest first."""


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
            if path.suffix.lower() in suffixes and not SIDE_FILE.search(path.name.lower()):
                tile = path.suffix.lower() in SURVEY_SUFFIXES
                if place != folder and place.name.isdecimal():
                    series.setdefault((folder, f"*/{path.name}"), []).append(path)
                series.setdefault((place, "" if tile else re.sub(r"[\d._-]+", "", path.name.lower())), []).append(path)
    return max(series.values(), key=len, default=[])
