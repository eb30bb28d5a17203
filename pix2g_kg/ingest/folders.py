"""Works out what a folder holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pix2g_kg.ingest.formats import BAGS, CLOUDS, FORMATS, ROS_MAPS, open_file
from pix2g_kg.ingest.reading import Reading, blaming
from pix2g_kg.ingest.series import SIDE_FILE, SURVEY_SUFFIXES, files_in, find_pose_file, largest_series
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Observation
from pix2g_kg.schema.settings import Settings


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

        if clouds[0].suffix.lower() in SURVEY_SUFFIXES and not find_pose_file(folder, clouds):
            return _open_tiles(clouds, settings)
        return open_scans(folder, clouds, settings)
    readable = [path for path in files if any(path.name.lower().endswith(each.suffixes) for each in FORMATS)]
    readable = [path for path in readable if not SIDE_FILE.search(path.name.lower())]
    if len(only := [path for path in readable if path.suffix.lower() in ROS_MAPS.suffixes] or readable) == 1:
        reading = open_file(only[0], settings)
        return replace(reading, files=reading.files or only)
    if only:
        raise InputError(f"{folder} holds several inputs, such as {only[0].name} and {only[1].name}. Give one of them.")
    raise InputError(f"{folder} holds no bag, map, clouds or RGB-D frames. Give the folder or file that has them.")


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
