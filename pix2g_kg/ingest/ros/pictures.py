"""Colour, depth and detections out of Image, CompressedImage and Detection2DArray messages."""

from __future__ import annotations

import io
import math
import struct
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from pix2g_kg.ingest.images import depth_in_metres, read_colour, read_depth
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Detection

_COLOURS: dict[str, tuple[int, int | None]] = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8uc3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "8uc4": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "8uc1": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2RGB),
}
"""Bytes to a pixel, and the conversion to RGB."""
_DEPTHS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_DEPTH_HEADER = struct.Struct("<iff")
"""What compressed_depth_image_transport puts before its PNG: a format, and two numbers that undo inverse depth."""
_JPEG, _PNG = b"\xff\xd8", b"\x89PNG"
_PNG_PIXELS, _GREY_16 = slice(24, 26), b"\x10\x00"
"""Where a PNG states its bit depth and colour type."""


def encoding_of(message: Any) -> str:
    """In lower case. A compressed image's format starts with the encoding that it had, if it says so at all."""
    return (message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0]).lower()


def is_colour(message: Any) -> bool:
    if hasattr(message, "encoding"):
        return encoding_of(message) in _COLOURS
    is_picture = bytes(message.data[:4]).startswith((_JPEG, _PNG))
    return is_picture and encoding_of(message) not in _DEPTHS and not is_depth(message)


def is_depth(message: Any) -> bool:
    """image_transport also offers each depth topic as JPEG, which cuts it to 8 bits under the same encoding."""
    if hasattr(message, "encoding"):
        return encoding_of(message) in _DEPTHS
    image = message.data[_png_start(message) :]
    return bytes(image[:4]) == _PNG and bytes(image[_PNG_PIXELS]) == _GREY_16


def may_be_brightness(message: Any) -> bool:
    """REP 118 gives depth as 16UC1 or 32FC1. Grey cameras write mono16, but so do some depth cameras."""
    return encoding_of(message) not in ("16uc1", "32fc1")


def _png_start(message: Any) -> int:
    return 0 if bytes(message.data[:4]) == _PNG else _DEPTH_HEADER.size


def colour_of(message: Any, topic: str) -> np.ndarray:
    if not hasattr(message, "encoding"):
        pixels, conversion = read_colour(io.BytesIO(message.data), f"An image on {topic}"), None
        # A Bayer mosaic is compressed as a grey picture, unless the format names what it was turned into.
        if encoding_of(message).startswith("bayer") and "bgr" not in message.format.partition(";")[2]:
            pixels, conversion = pixels[..., 0], _COLOURS.get(encoding_of(message), _COLOURS["mono8"])[1]
    else:
        channels, conversion = _COLOURS[encoding_of(message)]
        pixels = _pixels(message, np.dtype("u1"), channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def depth_of(message: Any, topic: str) -> np.ndarray:
    if hasattr(message, "encoding"):
        number = np.dtype((">" if message.is_bigendian else "<") + _DEPTHS[encoding_of(message)])
        return depth_in_metres(_pixels(message, number, 1)[..., 0])
    start = _png_start(message)
    stored = read_depth(io.BytesIO(message.data[start:]), f"An image on {topic}")
    if start and encoding_of(message) == "32fc1":
        _, scale, shift = _DEPTH_HEADER.unpack_from(message.data)
        stored = np.divide(scale, stored - shift, out=np.zeros(stored.shape), where=stored > 0)
    return depth_in_metres(stored)


def _pixels(message: Any, number: np.dtype, channels: int) -> np.ndarray:
    size = number.itemsize
    row = max(message.step, message.width * channels * size)
    shape = (message.height, message.width, channels)
    return np.ascontiguousarray(np.ndarray(shape, number, message.data, 0, (row, channels * size, size)))


def detections_of(message: Any, labels: Mapping[int, str], topic: str) -> tuple[Detection, ...]:
    """Reads every layout that vision_msgs has had, from Melodic's to today's."""
    found = []
    for each in message.detections:
        guesses = [getattr(result, "hypothesis", result) for result in each.results]
        centre = getattr(each.bbox.center, "position", each.bbox.center)
        half_x, half_y = each.bbox.size_x / 2, each.bbox.size_y / 2
        best = max(guesses, key=lambda guess: guess.score, default=None)
        if best is None or min(half_x, half_y) <= 0 or not math.isfinite(centre.x + centre.y + half_x + half_y):
            continue
        label = str(best.class_id if hasattr(best, "class_id") else best.id).strip()
        if label.isdecimal():
            if int(label) not in labels:
                raise InputError(
                    f"{topic} names a class only by its number, {label}. List the detector's classes, in its own "
                    "order, in the setting ros.labels, or record its vision_msgs/LabelInfo topic."
                )
            label = labels[int(label)]
        if label and best.score >= 0:
            box = (centre.x - half_x, centre.y - half_y, centre.x + half_x, centre.y + half_y)
            found.append(Detection(label=label, score=min(best.score / (100 if best.score > 1.5 else 1), 1.0), box=box))
    return tuple(found)
