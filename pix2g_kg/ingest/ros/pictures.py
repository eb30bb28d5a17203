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


def is_colour(message: Any) -> bool:
    if hasattr(message, "encoding"):
        return message.encoding.lower() in _COLOURS
    return not is_depth(message) and bytes(message.data[:2]) in (b"\xff\xd8", b"\x89P")


def is_depth(message: Any) -> bool:
    encoding = message.encoding if hasattr(message, "encoding") else message.format.partition(";")[0]
    return encoding.lower() in _DEPTHS and "rvl" not in getattr(message, "format", "")


def colour_of(message: Any, topic: str) -> np.ndarray:
    if not hasattr(message, "encoding"):
        return read_colour(io.BytesIO(message.data), f"An image on {topic}")
    channels, conversion = _COLOURS[message.encoding.lower()]
    pixels = _pixels(message, np.dtype("u1"), channels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def depth_of(message: Any, topic: str) -> np.ndarray:
    if hasattr(message, "encoding"):
        number = np.dtype((">" if message.is_bigendian else "<") + _DEPTHS[message.encoding.lower()])
        return depth_in_metres(_pixels(message, number, 1)[..., 0])
    start = 0 if bytes(message.data[:4]) == b"\x89PNG" else _DEPTH_HEADER.size
    stored = read_depth(io.BytesIO(message.data[start:]), f"An image on {topic}")
    if start and message.format.upper().startswith("32F"):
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
