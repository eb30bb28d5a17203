"""Where the files of an RGB-D folder lie: TUM, 7-Scenes, Replica, and `color/` beside `depth/` as in ScanNet."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.any_case import file_named, matching
from pix2g_kg.ingest.posing.pairing import are_stamps
from pix2g_kg.ingest.posing.pose_files import in_seconds
from pix2g_kg.ingest.tables import bounded_lines
from pix2g_kg.schema.errors import InputError

FRAME_RATE_HZ = 30
"""Of every common depth camera. It turns frame numbers into times."""
MAX_SKEW_S = 0.04
"""Colour and depth further apart than about a frame show different moments."""
MAX_LIST_CHARACTERS = 200 << 20

IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm")
COLOUR_FOLDERS = ("rgb", "color", "colour", "image", "images")
DEPTH_FOLDERS = ("depth", "depths")


@dataclass(frozen=True)
class Shot:
    depth: Path
    colour: Path | None
    number: float
    """From its name or list: a frame number or a time stamp."""
    time: float
    pose: Path | None = None


@dataclass(frozen=True)
class Layout:
    name: str
    shots: list[Shot]
    depth_scales: tuple[float, ...] = (1000,)
    """Stored units in a metre, the likeliest first."""
    lists: tuple[Path, ...] = ()
    """The files that name the images and give their times."""


def is_rgbd_folder(folder: Path) -> bool:
    return bool(_depth_files(folder) or file_named(folder, "depth.txt") or _sequences(folder))


def find_layout(folder: Path) -> Layout:
    if depth_list := file_named(folder, "depth.txt"):
        colour_list = file_named(folder, "rgb.txt")
        shots = _shots(_listed(depth_list), _listed(colour_list) if colour_list else {}, {})
        return Layout("TUM", shots, (5000, 1000), tuple(filter(None, (depth_list, colour_list))))
    if not (files := _depth_files(folder)):
        if len(sequences := _sequences(folder)) == 1:
            return find_layout(sequences[0])
        raise InputError(f"{folder} holds {len(sequences)} sequences. Give those that you want, as in {sequences[0]}.")

    depths = _numbered(files)
    if ".depth." in files[0].name.lower():
        colours, poses = _numbered(matching(folder, "*.colo*r.*")), _numbered(matching(folder, "*.pose.txt"), (".txt",))
        return Layout("7-Scenes", _shots(depths, colours, poses))
    if files[0].parent.name.lower() not in DEPTH_FOLDERS:
        return Layout("Replica", _shots(depths, _numbered(matching(files[0].parent, "frame*")), {}), (6553.5, 1000))
    colours = _numbered(file for name in COLOUR_FOLDERS for file in matching(folder, f"{name}/*"))
    poses = _numbered(matching(folder, "pose/*", "poses/*"), (".txt",))
    return Layout("folders", _shots(depths, colours, poses), (1000, 5000))


def _sequences(folder: Path) -> list[Path]:
    return [sequence for sequence in matching(folder, "seq-*") if _depth_files(sequence)]


def _depth_files(folder: Path) -> list[Path]:
    for pattern in ("*.depth.*", "results/depth[0-9]*", "depth[0-9]*", *(f"{name}/*" for name in DEPTH_FOLDERS)):
        if files := list(_numbered(matching(folder, pattern)).values()):
            return files
    return []


def _numbered(files: Iterable[Path], suffixes: tuple[str, ...] = IMAGES) -> dict[float, Path]:
    """By the last number in each name. Names that start with a dot are a file manager's litter."""
    found: dict[float, Path] = {}
    for file in sorted(files):
        numbers = re.findall(r"\d+(?:\.\d+)?", file.stem)
        if numbers and file.suffix.lower() in suffixes and not file.name.startswith("."):
            twin = found.setdefault(float(numbers[-1]), file)
            if twin != file:
                raise InputError(f"{twin} and {file.name} have the same frame number. Remove or rename one of them.")
    return dict(sorted(found.items()))


def _listed(listing: Path) -> dict[float, Path]:
    """A TUM list, with a time stamp and a file on each line."""
    files: dict[float, Path] = {}
    with listing.open(encoding="utf-8-sig", errors="replace") as text:
        for number, line in enumerate(bounded_lines(text, listing, MAX_LIST_CHARACTERS), 1):
            line = line.replace('"', "").strip(" \t\n\x1a,;")
            is_title = not files and not line.lower().endswith(IMAGES)
            if not line or line.startswith("#") or is_title:
                continue
            if not (row := re.fullmatch(r"(\d+(?:\.\d*)?)[\s,;]+(.+)", line)):
                raise InputError(f"{listing}, line {number}: write a time stamp and a file name, in UTF-8.")
            if not (file := listing.parent / row[2].replace("\\", "/")).is_file():
                raise InputError(f"{listing}, line {number}: there is no {file}. Restore it or delete the line.")
            if files.setdefault(float(row[1]), file) != file:
                raise InputError(f"{listing}, line {number}: another image has this time. Write times with all digits.")
    if not files:
        raise InputError(f"{listing} lists no images. Write a time stamp and a file name on each line, in UTF-8.")
    return files


def _shots(depths: dict[float, Path], colours: dict[float, Path], poses: dict[float, Path]) -> list[Shot]:
    numbers, colour_numbers = np.array(list(depths)), np.array(sorted(colours))
    counted = not are_stamps(numbers)
    times = numbers / FRAME_RATE_HZ if counted else in_seconds(numbers)
    partners: list[Path | None] = [colours.get(number) for number in numbers]
    if colours and not counted:
        colour_times = in_seconds(colour_numbers)
        nearest = np.searchsorted((colour_times[1:] + colour_times[:-1]) / 2, times)
        in_step = abs(colour_times[nearest] - times) <= MAX_SKEW_S
        partners = [colours[n] if close else None for n, close in zip(colour_numbers[nearest], in_step, strict=True)]
    if colours and not any(partners):
        raise InputError(
            f"No colour image has the number or time of a depth image such as {depths[numbers[0]]}. Number them alike."
        )
    return [
        Shot(depths[number], colour, number, time, poses.get(number))
        for number, time, colour in zip(numbers.tolist(), times.tolist(), partners, strict=True)
    ]
