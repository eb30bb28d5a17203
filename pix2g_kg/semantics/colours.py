"""The colours of a detected object: a histogram that tells like objects apart, and a name for people."""

from __future__ import annotations

import cv2
import numpy as np
from msgspec.structs import replace

from pix2g_kg.schema.observations import SWATCH_SIDE, Detection, Frame
from pix2g_kg.schema.vocabulary import ALIVE, COLOURS, object_type

_HUES = {12: "red", 40: "orange", 68: "yellow", 170: "green", 255: "blue", 310: "purple", 338: "pink", 360: "red"}
"""Each colour ends at this many degrees."""


def swatch_of(detection: Detection, frame: Frame) -> np.ndarray | None:
    """Pixels on a grid over the box. They are picked and not averaged, so that two colours never make a third."""
    if detection.swatch is not None or frame.colour is None:
        return detection.swatch
    left, top, right, bottom = detection.box
    middles = (np.arange(SWATCH_SIDE) + 0.5) / SWATCH_SIDE
    height, width = frame.colour.shape[:2]
    rows = np.clip((top + middles * (bottom - top)) * height / frame.size[1], 0, height - 1)
    columns = np.clip((left + middles * (right - left)) * width / frame.size[0], 0, width - 1)
    return frame.colour[np.ix_(rows.astype(np.intp), columns.astype(np.intp))]


def without_image(frame: Frame) -> Frame:
    """For a frame that is sent on or stored. Its detections keep their swatches, and nothing shows a person."""
    if frame.colour is None:
        return frame
    detections = frame.detections and tuple(
        found if object_type(found.label) in ALIVE else replace(found, swatch=swatch_of(found, frame))
        for found in frame.detections
    )
    return replace(frame, colour=None, detections=detections)


def chromaticities(pixels: np.ndarray) -> np.ndarray:
    """(n, 3) RGB to a histogram that sums to 1. It holds up under the changes of light and exposure between views."""
    rgb = pixels + 10.0
    bins = np.clip((rgb[:, :2] / rgb.sum(axis=1, keepdims=True) - 1 / 3) * 8 + 2.5, 0, 4).astype(np.intp)
    return (np.bincount(bins[:, 0] * 5 + bins[:, 1], minlength=25) / len(pixels)).astype(np.float32)


def colour_shares(pixels: np.ndarray) -> np.ndarray:
    """(n, 3) RGB to the share of them that each of `COLOURS` names."""
    hue, saturation, value = cv2.cvtColor(pixels[None] / np.float32(255), cv2.COLOR_RGB2HSV)[0].T
    by_hue = np.array(list(_HUES.values()))[np.searchsorted(list(_HUES), hue)]
    warm = (hue > 10) & (hue < 50)
    # Lamps tint white things yellow, so a warm hue must be stronger to count.
    colourless = (saturation < np.where((hue > 10) & (hue < 80), 0.22, 0.16)) | (saturation * value < 0.07)
    rules = {
        "black": (value < 0.14) | (colourless & (value < 0.25)),
        "white": colourless & (value > 0.6),
        "grey": colourless,
        "beige": warm & (saturation < 0.42) & (value > 0.55),
        "brown": warm & ((value < 0.62) | (saturation < 0.62)),
        "pink": (by_hue == "red") & (saturation < 0.45) & (value > 0.6),
    }
    names = np.select(list(rules.values()), list(rules), by_hue)
    return (names[:, None] == np.array(COLOURS)).mean(axis=0, dtype=np.float32)
