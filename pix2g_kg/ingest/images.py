"""Images of maps and from cameras. One that is too large to be real is refused before it is decoded."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import MAX_FRAME_PIXELS


def open_image(source: Path | IO[bytes], name: object, max_pixels: int) -> Image.Image:
    refusal = InputError(f"{name} has more than {max_pixels:,} pixels, which is the limit. Crop it or scale it down.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(source)
    except Image.DecompressionBombError as error:
        raise refusal from error
    if image.width * image.height > max_pixels:
        image.close()
        raise refusal
    return image


def read_colour(source: Path | IO[bytes], name: object) -> np.ndarray:
    """(height, width, 3) uint8, RGB."""
    with open_image(source, name, MAX_FRAME_PIXELS) as image:
        return np.asarray(image.convert("RGB"))


def read_depth(source: Path | IO[bytes], name: object) -> np.ndarray:
    """(height, width) values as they are stored."""
    with open_image(source, name, MAX_FRAME_PIXELS) as image:
        if not image.mode.startswith(("I", "F")):
            raise InputError(f"{name} is a picture, not depth. Save depth as 16-bit PNG or 32-bit TIFF.")
        return np.asarray(image)


def depth_in_metres(stored: np.ndarray, units_per_metre: float = 1000) -> np.ndarray:
    """float32 with 0 for no reading. Integers count in the given units, and floats are metres."""
    readings = np.where((stored > 0) & (stored < 65535), stored, 0).astype(np.float32)
    return readings if stored.dtype.kind == "f" else readings / np.float32(units_per_metre)
