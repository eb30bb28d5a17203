"""A drawing as PNG. OpenCV 5 carries its own font, so none need be installed."""

from __future__ import annotations

import math
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageFilter

from pix2g_kg.exporters.plan.drawing import ANCHORS, WHITE, Drawing, Raster, Shape, Text
from pix2g_kg.queries.measured import COLOURS

DOTS_PER_MM = 8.0
"""About 200 dpi."""
MOST_DOTS = 24e6
OVERSAMPLING = 2
"""Shapes are drawn this much larger and shrunk, since OpenCV's own smoothing fattens thin lines."""
SUBPIXEL_BITS = 4


def write_png(drawing: Drawing, path: Path | BinaryIO) -> None:
    dots = min(DOTS_PER_MM, math.sqrt(MOST_DOTS / (drawing.width * drawing.height)))
    size = np.ceil(np.array([drawing.height, drawing.width]) * dots).astype(int)
    canvas = np.full((*size * OVERSAMPLING, 3), 255, np.uint8)
    for item in drawing.items:
        if isinstance(item, Shape):
            _shape(canvas, item, dots * OVERSAMPLING)
    image = Image.fromarray(cv2.resize(canvas, size[::-1].tolist(), interpolation=cv2.INTER_AREA))
    font = cv2.FontFace("sans")
    for item in drawing.items:
        if isinstance(item, Raster):
            _raster(image, item, dots)
        elif isinstance(item, Text) and item.text:
            _text(image, item, font, dots)
    image.save(path, "PNG", dpi=(dots * 25.4, dots * 25.4), compress_level=3)


def _shape(canvas: np.ndarray, shape: Shape, dots: float) -> None:
    fill, stroke, width = shape.style
    for runs, closed in shape.outlines():
        points = [np.rint(run * dots * 2**SUBPIXEL_BITS).astype(np.int32) for run in runs]
        if fill and closed:
            cv2.fillPoly(canvas, points, fill, cv2.LINE_8, SUBPIXEL_BITS)
        if stroke:
            cv2.polylines(canvas, points, closed, stroke, max(round(width * dots), 1), cv2.LINE_8, SUBPIXEL_BITS)


def _raster(image: Image.Image, raster: Raster, dots: float) -> None:
    size = round(raster.width * dots), round(raster.height * dots)
    overlay = Image.fromarray(COLOURS[raster.shades]).resize(size, Image.Resampling.BOX)
    image.paste(overlay, (round(raster.x * dots), round(raster.y * dots)), overlay)


def _text(image: Image.Image, text: Text, font: cv2.FontFace, dots: float) -> None:
    size = max(round(text.size * dots * 0.93), 1)
    mask: np.ndarray = np.zeros((2 * size, size * (2 * len(text.text) + 1)), np.uint8)
    baseline = round(1.4 * size)
    (width, _), mask = cv2.putText(mask, text.text, (0, baseline), (255,), font, size, 560 if text.bold else 400)
    mask = mask[:, : width + 1]
    before = width * ANCHORS[text.anchor]
    x, y = text.x * dots, text.y * dots
    corner = (x - baseline, y + before - width) if text.upright else (x - before, y - baseline)
    stencil = Image.fromarray(np.rot90(mask) if text.upright else mask)
    if text.halo:
        rim = stencil.filter(ImageFilter.MaxFilter(5))
        image.paste(WHITE, (round(corner[0]), round(corner[1])), rim)
    image.paste(text.colour, (round(corner[0]), round(corner[1])), stencil)
