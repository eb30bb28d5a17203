"""Small flats for the tests. Cells are (row, column)."""

import numpy as np
from PIL import Image

from pix2g_kg.navigation.sight import STEP

START, EXIT, SEALED = np.array([8, 52]), np.array([19, 4]), np.array([5, 5])


def flat():
    """A living room, a hall that ends at `EXIT`, a bedroom, and a sealed shaft around `SEALED`."""
    floor = np.zeros((40, 60), bool)
    floor[1:-1, 1:-1] = True
    floor[:, 34] = floor[14, :34] = floor[24, :34] = floor[:14, 12] = False
    floor[16:22, 34] = floor[14, 22:28] = floor[24, 24:30] = True
    return floor


def xy(cell, resolution=STEP):
    return (np.asarray(cell)[..., ::-1] + 0.5) * resolution


def write_map(folder, floor, resolution=STEP, origin=(0, 0, 0)):
    Image.fromarray(floor[::-1] * np.uint8(254)).save(folder / "flat.pgm")
    (folder / "flat.yaml").write_text(f"image: flat.pgm\nresolution: {resolution}\norigin: {list(origin)}\n")
    return folder / "flat.yaml"


def finer(floor, resolution):
    rows, cols = (((np.arange(int(n * STEP / resolution)) + 0.5) * resolution / STEP).astype(int) for n in floor.shape)
    return floor[rows][:, cols]


def is_clear(floor, start, end, resolution=STEP):
    """Whether the line between two x, y points runs over free cells only."""
    cols, rows = (np.linspace(start, end, 200) // resolution).astype(int).T
    return floor[rows, cols].all()
