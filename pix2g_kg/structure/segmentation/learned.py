"""Rooms, walls and doorways from the trained network: the paper's denoiser and segmenter in one pass."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from pix2g_kg.structure.segmentation.decoding import Beliefs, decode
from pix2g_kg.structure.segmentation.encoding import OCCUPIED, bits_of, encode
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown

WEIGHTS = Path(__file__).parent / "weights" / "rooms.onnx"
STRIDE = 32
"""Cells per cell of the network's coarsest level. Inputs start on this grid of the site, so windows agree."""
TILE = 60.0
"""Metres. Longer windows are cut into pieces, which bounds the network's memory."""
CONTEXT = 6.4
"""Metres of its neighbours that each piece sees; the network hardly responds to anything farther away."""
LARGE = 2000.0
"""Square metres. The memory for a smaller input, such as a live update's, is kept for the next."""
FRINGE = 0.8
"""Metres kept around the evidence, for the walls that enclose it."""

Window = tuple[slice, slice]


def segment(view: TopDown) -> Segmentation:
    return decode(infer(view), view)


def infer(view: TopDown) -> Beliefs:
    code = encode(view)
    # Solid black, which some maps put all around a building, holds no rooms.
    evidence = (code > OCCUPIED).view(np.uint8)
    beliefs = np.zeros((len(Beliefs._fields), *code.shape), np.uint8)
    for tile in tiles(code.shape):
        left, top, width, height = cv2.boundingRect(evidence[widen(tile, FRINGE)])
        if not width:
            continue
        rows, cols = widen(tile, FRINGE)
        top, left = top + rows.start, left + cols.start
        wanted = overlap(widen(np.s_[top : top + height, left : left + width], FRINGE), tile)
        seen = widen(wanted, CONTEXT)
        corner = [origin + part.start for origin, part in zip(view.corner, seen, strict=True)]
        rows, cols = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(wanted, seen, strict=True))
        beliefs[:, *wanted] = run_network(code[seen], corner)[:, rows, cols]
    return Beliefs(*beliefs)


def run_network(code: np.ndarray, corner: list[int]) -> np.ndarray:
    top, left = (start % STRIDE for start in corner)
    height, width = code.shape
    padded = np.pad(code, ((top, -(top + height) % STRIDE), (left, -(left + width) % STRIDE)))
    options = onnxruntime.RunOptions()
    if padded.size * CELL**2 > LARGE:
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    ((squares,),) = session(WEIGHTS).run(None, {"maps": bits_of(padded)}, options)
    # Two cells that lie side by side move as one 16-bit number, which halves the time of this shuffle.
    pairs = squares.view(np.uint16).reshape(*squares.shape[:2], -1, 2).transpose(2, 0, 3, 1)
    beliefs = np.ascontiguousarray(pairs).view(np.uint8).reshape(-1, *padded.shape)
    return beliefs[:, top : top + height, left : left + width]


def tiles(shape: tuple[int, ...]) -> Iterator[Window]:
    cuts = (np.linspace(0, extent, int(extent * CELL / TILE) + 2).astype(int).tolist() for extent in shape)
    for rows, cols in product(*map(pairwise, cuts)):
        yield slice(*rows), slice(*cols)


def widen(window: Window, metres: float) -> Window:
    cells = round(metres / CELL)
    rows, cols = (slice(max(part.start - cells, 0), part.stop + cells) for part in window)
    return rows, cols


def overlap(one: Window, other: Window) -> Window:
    rows, cols = (slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(one, other, strict=True))
    return rows, cols


@cache
def session(weights: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # A second thread saves a few milliseconds and costs more of a robot's CPU than that.
    options.intra_op_num_threads = 1
    # Memory patterns pile up, one for each size of window.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
