"""Hugging Face models, fetched and converted once, then run by ONNX Runtime without torch or a network."""

from __future__ import annotations

import hashlib
import logging
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np
import onnxruntime
from filelock import FileLock
from PIL import Image

from pix2g_kg.schema.errors import InputError, MissingExtraError

Job = Literal["objects", "images", "floors"]

_PURPOSES = {"objects": "find objects", "images": "describe images", "floors": "find floors"}

RECIPE = 2
"""Part of every cache key: raise it when conversion changes."""
CONVERTERS = ("torch", "torchvision", "transformers", "timm", "onnx", "skimage")
LONGEST_SHAPE = 2.5
"""Width over height, or its inverse, past which an image is squeezed: a panorama must not take minutes."""

log = logging.getLogger(__name__)


class Card(msgspec.Struct, frozen=True, kw_only=True):
    """What running a converted model needs to know."""

    labels: list[str]
    """The model's own class names, in its own order. Empty for a backbone."""
    size: tuple[int, int]
    """Width and height of the input, for a 4:3 image where the shape is free."""
    step: int = 0
    """Sides must be multiples of this many pixels; 0 where the model takes one shape only."""
    int8: bool = False
    takes_words: bool = False
    """It has a text side, and no classes of its own."""
    logit_scale: float = 1.0
    """Turns the product of an image's and a text's embeddings into a logit."""

    def fit(self, colour: np.ndarray) -> np.ndarray:
        """An RGB image as the model's input. Every shape gets the same number of pixels, and so the same time."""
        width, height = self.size
        if self.step:
            shape = np.clip(colour.shape[1] / colour.shape[0], 1 / LONGEST_SHAPE, LONGEST_SHAPE)
            sides = np.sqrt([width * height * shape, width * height / shape])
            width, height = (round(side / self.step) * self.step for side in sides)
        return np.array(Image.fromarray(colour).resize((width, height), Image.Resampling.BILINEAR))


def open_session(file: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    # Idle threads would otherwise spin on the cores that the mapper needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])


class Model:
    """`name` is a model on the Hugging Face Hub, or a folder written by `save_pretrained`."""

    def __init__(self, job: Job, name: str) -> None:
        self.name, self.folder = name, model_folder(job, name)
        if not self.folder.is_dir():
            _convert(job, name, self.folder)
        self.card = read_card(self.folder)
        self._session = open_session(self.folder / "model.onnx")

    def __call__(self, colour: np.ndarray) -> dict[str, np.ndarray]:
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, {"colour": self.card.fit(colour)}), strict=True))


def cache_folder() -> Path:
    return Path(os.environ.get("PIX2G_MODELS") or Path.home() / ".cache" / "pix2g-kg" / "models")


def read_card(folder: Path) -> Card:
    return msgspec.json.decode((folder / "card.json").read_bytes(), type=Card)


def model_folder(job: Job, name: str) -> Path:
    """Where the converted model is kept."""
    identity: list[object] = [RECIPE, name]
    if Path(name).is_dir():  # Fine-tuning again into the same folder makes another model.
        identity += [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(Path(name).iterdir())]
    return cache_folder() / f"{job}-{Path(name).name}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:12]}"


def _convert(job: Job, name: str, folder: Path) -> None:
    """In a process of its own, so that torch's gigabyte and its chatter end with the conversion."""
    if not all(map(find_spec, CONVERTERS)):
        raise MissingExtraError(f"Preparing {name} to {_PURPOSES[job]}", "vision")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if folder.is_dir():
                return
            log.warning("Preparing %s for this CPU. This happens once, and takes about a minute.", name)
            made = Path(scratch) / "made"
            command = [sys.executable, "-P", "-m", f"{__package__}.conversion", job, name, str(made)]
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if result.returncode:
                cause = result.stderr.strip().rpartition("\n")[2] or f"the converter ended with {result.returncode}"
                raise InputError(f"Cannot use '{name}' to {_PURPOSES[job]}: {cause}")
            made.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot keep models in {folder.parent}: {error}. Set PIX2G_MODELS to a folder.") from error
