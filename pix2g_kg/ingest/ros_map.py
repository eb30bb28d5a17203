"""A ROS map: a YAML file and the image that it names, read as `map_server` reads them."""

from __future__ import annotations

import logging
import re
import unicodedata
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Annotated

import msgspec
import numpy as np
import yaml

from pix2g_kg.ingest.images import open_image
from pix2g_kg.ingest.reading import Reading, blaming
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import FREE, MAX_GRID_AREA_M2, MAX_GRID_CELLS, OCCUPIED, UNSEEN, Grid
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import planar_pose

log = logging.getLogger(__name__)

MAX_YAML_BYTES = 16_384
UNKNOWN_GREYS = (203, 207)
"""Map savers paint unknown space 205, and image editors shift that a little."""

_BOOLEANS = dict.fromkeys(("y", "yes", "true", "on"), 1.0) | dict.fromkeys(("n", "no", "false", "off"), 0.0)
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Description(msgspec.Struct):
    image: str
    resolution: Annotated[float, msgspec.Meta(ge=0.001, le=10)]
    origin: tuple[float, float, float] = (0, 0, 0)
    negate: float = 0
    """Any number but 0 negates."""
    occupied_thresh: _Share = 0.65
    free_thresh: _Share = 0.196
    mode: str = "trinary"


def open_ros_map(path: Path, settings: Settings) -> Reading:
    description = _describe(path)
    image_path = _find_image(path, description.image)
    with blaming(image_path):
        cells = _cells(image_path, description)
    if (area := np.count_nonzero(cells != UNSEEN) * description.resolution**2) > MAX_GRID_AREA_M2:
        raise InputError(
            f"{path} maps {area:,.0f} square metres, and the limit is {MAX_GRID_AREA_M2:,}. Check that its resolution, "
            f"{description.resolution:g}, is in metres for each pixel, or crop it."
        )
    grid = Grid(
        cells=np.ascontiguousarray(cells[::-1]),
        resolution=description.resolution,
        map_from_grid=planar_pose(*description.origin),
        time_made_up=True,
    )
    return Reading("map", lambda: [grid], 1, [path, image_path])


def _describe(path: Path) -> _Description:
    remedy = "A ROS map's YAML needs image, resolution in metres and origin: [x, y, yaw], one on each line."
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path} is too large to describe a map. {remedy}")
    try:
        # OpenCV's files begin with %YAML:1.0, which yaml-cpp passes over.
        text = re.sub(rb"^%YAML:.*", b"", path.read_bytes().expandtabs(4))
        # Every value is loaded as text, because YAML 1.1 would take 5e-2 for a word and an image "007" for a number.
        fields = yaml.load(text, yaml.BaseLoader)
        if isinstance(fields, dict):
            fields = {key.lower(): value for key, value in fields.items()}
            fields |= {key: _numeric(fields[key]) for key in fields.keys() - {"image", "mode"}}
            if isinstance(negate := fields.get("negate"), str):
                fields["negate"] = _BOOLEANS.get(negate.lower(), negate)
        description = msgspec.convert(fields, _Description)
    except (yaml.YAMLError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path} does not describe a map: {' '.join(str(error).split())}. {remedy}") from error
    # Other keys are common and harmless, but a misspelt one would leave a default in force.
    absent = set(_Description.__struct_fields__) - fields.keys()
    for key in fields.keys() - set(_Description.__struct_fields__):
        if meant := get_close_matches(key, absent, 1, 0.8):
            raise InputError(f"{path} has the key {key}. Spell it {meant[0]}.")
    description.mode = description.mode.lower()
    if description.mode not in ("trinary", "scale", "raw"):
        raise InputError(f"{path} has mode: {description.mode}. Use trinary, scale or raw.")
    x, y, yaw = description.origin
    if not np.isfinite([x, y]).all():
        raise InputError(f"{path} has an origin that is not finite. {remedy}")
    if not np.isfinite(yaw):  # map_saver writes this for a grid whose orientation is all zeros.
        log.warning("The origin in %s has the yaw %s, which is taken as 0.", path, yaw)
        description.origin = x, y, 0.0
    return description


def _numeric(value: object) -> object:
    """A number, or a list of numbers, in any spelling that yaml-cpp reads. Anything else stays as it is."""
    if isinstance(value, list):
        return [_numeric(each) if isinstance(each, str) else each for each in value]
    try:
        return float(re.sub(r"(?i)\.(nan|inf)", r"\1", value)) if isinstance(value, str) else value
    except ValueError:
        return value


def _find_image(path: Path, named: str) -> Path:
    if (path.parent / named).is_file():
        return path.parent / named
    # The path is often one on the computer that saved the map, which may not mind upper and lower case.
    name = PureWindowsPath(named).name
    for beside in (path.parent / name, *sorted(path.parent.iterdir())):
        if _plain(beside.name) == _plain(name) and beside.is_file():
            return beside
    raise InputError(f"{path} names the image {named}, which is missing. Put {name} beside the YAML file.")


def _plain(name: str) -> str:
    """macOS stores a letter and its accent as two characters."""
    return unicodedata.normalize("NFC", name).lower()


def _cells(path: Path, description: _Description) -> np.ndarray:
    shade, alpha = _shade_and_alpha(path)
    shades = np.arange(256)
    lightness = 255 - shades if description.negate else shades
    if description.mode == "raw":
        occupancy = np.where(shades <= 100, shades / 100, np.nan)
    elif description.mode == "trinary" and alpha is not None and not description.negate:
        # map_server averages the alpha channel in with the three colours. Negated, that would leave no free cell.
        occupancy = 1 - (3 * lightness + 255) / (4 * 255)
    else:
        occupancy = 1 - lightness / 255
    occupied = occupancy > description.occupied_thresh
    free = (occupancy < description.free_thresh) & ~occupied
    if description.mode != "raw":
        grey = (lightness >= UNKNOWN_GREYS[0]) & (lightness <= UNKNOWN_GREYS[1])
        if (free & ~grey)[shade].any():  # Otherwise that grey is this map's free space.
            free &= ~grey
    cells = np.select([occupied, free], [OCCUPIED, FREE], UNSEEN).astype(np.int8)[shade]
    if alpha is not None:
        cells[alpha < 255] = UNSEEN
    return cells


def _shade_and_alpha(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    with open_image(path, path, MAX_GRID_CELLS) as image:
        if image.mode.startswith("I"):
            return (np.asarray(image) >> 8).astype(np.uint8), None
        if image.mode in ("L", "1") and not image.has_transparency_data:
            return np.asarray(image.convert("L")), None
        alpha = np.asarray(image.convert("RGBA").getchannel("A")) if image.has_transparency_data else None
        return np.asarray(image.convert("RGB").convert("L", (1 / 3, 1 / 3, 1 / 3, 0))), alpha
