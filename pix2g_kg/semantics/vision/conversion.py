"""Turns a `transformers` model into an ONNX file and its card. `models` runs this as a process of its own."""

from __future__ import annotations

import sys
from pathlib import Path

import msgspec
import numpy as np
import skimage.data
import torch
from onnxruntime.capi import onnxruntime_pybind11_state as onnx_errors

from pix2g_kg.schema.errors import InputError
from pix2g_kg.semantics.vision.models import Card, Job, open_session
from pix2g_kg.semantics.vision.networks import Network, TextNetwork, load_network, load_tokenizer
from pix2g_kg.semantics.vision.quantising import quantise, quantise_text

OPSET = 20
"""The first with GELU as one operator."""
EXPORT_ERROR = 0.01
"""Relative error of the exported model's outputs that rounding can explain."""
INT8_ERROR = 0.35
"""Relative error past which int8 has broken a model, which then stays in floating point."""


def convert(job: Job, name: str, folder: Path) -> None:
    network, card = load_network(job, name)
    folder.mkdir()
    file = folder / "model.onnx"
    photos = _sample_photos()
    _export(network, card, photos[0], file)
    if card.step and not _takes_other_shapes(network, card, photos[0], file):
        card = msgspec.structs.replace(card, step=0)
        _export(network, card, photos[0], file)

    images = [card.fit(photo) for photo in photos]
    exact = _outputs(file, images[:2])
    small = folder / "int8.onnx"
    quantise(file, small, images)
    if _error(exact, _outputs(small, images[:2])) < INT8_ERROR:
        small.replace(file)
        card = msgspec.structs.replace(card, int8=True)
    small.unlink(missing_ok=True)
    if card.takes_words:
        _convert_words(network, name, folder)
    (folder / "card.json").write_bytes(msgspec.json.encode(card))


def _convert_words(network: Network, name: str, folder: Path) -> None:
    tokenizer, file = load_tokenizer(name, network.model.config), folder / "words.onnx"
    tokenizer.save(str(folder / "tokenizer.json"))
    tokens = torch.tensor([tokenizer.encode("a photo of a chair.").ids])
    torch.onnx.export(
        TextNetwork(network.model), (tokens,), file, input_names=["tokens"], opset_version=OPSET, dynamo=False
    )
    quantise_text(file)


def _sample_photos() -> list[np.ndarray]:
    """Photographs that come inside scikit-image, cut to 4:3. They set the range of each int8 activation."""
    photos = [skimage.data.coffee(), skimage.data.stereo_motorcycle()[0], skimage.data.astronaut(), skimage.data.cat()]
    return [photo[: photo.shape[1] * 3 // 4, : photo.shape[0] * 4 // 3] for photo in photos]


def _export(network: Network, card: Card, photo: np.ndarray, file: Path) -> None:
    image = torch.from_numpy(card.fit(photo))
    torch.onnx.export(
        network,
        (image,),
        file,
        input_names=["colour"],
        output_names=list(network(image)),
        dynamic_axes={"colour": {0: "height", 1: "width"}} if card.step else None,
        opset_version=OPSET,
        dynamo=False,
    )


def _takes_other_shapes(network: Network, card: Card, photo: np.ndarray, file: Path) -> bool:
    """Tracing can freeze a model at the shape that it saw, with an error or without one."""
    image = card.fit(np.rot90(photo))[: 8 * card.step, : 6 * card.step].copy()
    expected = next(iter(network(torch.from_numpy(image)).values())).numpy()
    try:
        found = _outputs(file, [image])
    except (onnx_errors.Fail, onnx_errors.InvalidArgument, onnx_errors.RuntimeException):
        return False
    return found.size == expected.size and _error(expected[None], found) < EXPORT_ERROR


def _outputs(file: Path, images: list[np.ndarray]) -> np.ndarray:
    session = open_session(file)
    return np.stack([session.run(None, {"colour": image})[0] for image in images])


def _error(exact: np.ndarray, found: np.ndarray) -> float:
    if exact.ndim == 3:  # A detector may hand an object from one query to another.
        exact, found = np.sort(exact, axis=1), np.sort(found, axis=1)
    return float(np.linalg.norm(found - exact) / np.linalg.norm(exact))


def main(job: Job, name: str, folder: str) -> None:
    try:
        with torch.no_grad():
            convert(job, name, Path(folder))
    except InputError as error:
        sys.exit(str(error))
    except Exception as error:  # Whatever the Hub or a model's code raises, the caller shows the last line.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        sys.exit(f"{cause}. Check the name and the network, or give a folder written by save_pretrained.")


if __name__ == "__main__":
    main(*sys.argv[1:])  # type: ignore[arg-type]
