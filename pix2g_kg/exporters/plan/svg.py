"""A drawing as SVG, sized in millimetres so that it prints to scale."""

from __future__ import annotations

from base64 import b64encode
from html import escape
from pathlib import Path

from pix2g_kg.exporters.palette import Colour
from pix2g_kg.exporters.plan.drawing import Drawing, Item, Raster, Shape, Text
from pix2g_kg.queries.measured import png_of


def write_svg(drawing: Drawing, path: Path) -> None:
    width, height = f"{drawing.width:.1f}", f"{drawing.height:.1f}"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}mm" height="{height}mm" viewBox="0 0 {width} {height}"'
        ' xmlns:xlink="http://www.w3.org/1999/xlink"'
        ' font-family="Helvetica, Arial, sans-serif" fill-rule="evenodd" stroke-linejoin="round">',
        f"<title>{escape(drawing.title)}</title>",
        f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
        *map(_element, drawing.items),
        "</svg>\n",
    ]
    path.write_text("\n".join(lines), encoding="utf-8")


def _element(item: Item) -> str:
    if isinstance(item, Raster):
        return _raster(item)
    return _text(item) if isinstance(item, Text) else _shape(item)


def _raster(raster: Raster) -> str:
    return (
        f'<image x="{raster.x:.2f}" y="{raster.y:.2f}" width="{raster.width:.2f}" height="{raster.height:.2f}"'
        f' preserveAspectRatio="none" xlink:href="data:image/png;base64,{b64encode(png_of(raster.shades)).decode()}"/>'
    )


def _paint(colour: Colour | None) -> str:
    return f"#{bytes(colour).hex()}" if colour else "none"


def _shape(shape: Shape) -> str:
    runs = "".join(
        "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in run.tolist()) + "Z" * closed
        for runs, closed in shape.outlines()
        for run in runs
    )
    fill, stroke, width = shape.style
    return f'<path d="{runs}" fill="{_paint(fill)}" stroke="{_paint(stroke)}" stroke-width="{width}"/>'


def _text(text: Text) -> str:
    place = f"translate({text.x:.2f} {text.y:.2f})" + " rotate(-90)" * text.upright
    weight = ' font-weight="bold"' * text.bold
    start = f'<text transform="{place}" font-size="{text.size:.2f}" text-anchor="{text.anchor}"{weight}'
    halo = f'{start} fill="#ffffff" stroke="#ffffff" stroke-width="0.5">{escape(text.text)}</text>' * text.halo
    return f'{halo}{start} fill="{_paint(text.colour)}">{escape(text.text)}</text>'
