"""Where input is mapped to, and what becomes of a site that is there: the choices that `build` and `serve` share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pix2g_kg.schema.errors import InputError

if TYPE_CHECKING:
    from pix2g_kg.schema.settings import Choices


@dataclass(frozen=True)
class Destination:
    db: Path
    neo4j: str | None = None
    append: bool = False
    replace: bool = False
    settings: Choices | None = None

    def __post_init__(self) -> None:
        if self.append and self.replace:
            raise InputError("--append keeps the site and --replace drops it. Give one of them.")
