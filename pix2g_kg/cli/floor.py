"""pix2g floor"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import typer

from pix2g_kg.schema.errors import InputError

TINT = (0, 200, 120)


def floor(
    image: Annotated[Path, typer.Argument(help="A colour photograph.")],
    out: Annotated[
        Path | None, typer.Option(help="The picture, with the floor tinted.", show_default="NAME-floor.png")
    ] = None,
    mask: Annotated[Path | None, typer.Option(help="Also write the floor as white on black.")] = None,
    method: Annotated[
        Literal["classical", "neural", "fused"], typer.Option(help="classical needs no model.")
    ] = "fused",
    model: Annotated[str | None, typer.Option(help="A semantic segmenter's Hugging Face name or folder.")] = None,
) -> None:
    """Find the floor in one photograph."""
    import numpy as np
    from PIL import Image, ImageOps

    from pix2g_kg.exporters.formats import publish
    from pix2g_kg.ingest.images import open_image
    from pix2g_kg.ingest.reading import blaming
    from pix2g_kg.schema.observations import MAX_FRAME_PIXELS
    from pix2g_kg.schema.settings import Settings
    from pix2g_kg.semantics.vision.floors.finder import FloorFinder

    out = out or Path(f"{image.stem}-floor.png")
    targets = [out, *([mask] if mask else [])]
    if len({path.resolve() for path in (image, *targets)}) <= len(targets):
        raise InputError("The photograph, --out and --mask must be different files. Choose other names.")
    if wrong := [path for path in targets if path.suffix.lower() not in (".png", ".jpg", ".jpeg")]:
        raise InputError(f"Cannot write {wrong[0]}. End its name in .png or .jpg.")
    with blaming(image), open_image(image, image, MAX_FRAME_PIXELS) as opened:
        photo = ImageOps.exif_transpose(opened).convert("RGB")

    found = FloorFinder(model or Settings().floor_model, method)(np.array(photo))
    stencil = Image.fromarray(found).convert("L")
    tinted = Image.composite(Image.blend(photo, Image.new("RGB", photo.size, TINT), 0.5), photo, stencil)
    for path, picture in zip(targets, (tinted, stencil), strict=False):
        publish(path, picture.save)
    typer.echo(f"{found.mean():.0%} of the image is floor: {', '.join(map(str, targets))}")
