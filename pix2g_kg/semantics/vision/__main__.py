"""`python -m pix2g_kg.semantics.vision [SETTINGS]` prepares the models for a robot that has no `vision` extra."""

from __future__ import annotations

import sys
from pathlib import Path

from pix2g_kg.schema.errors import Pix2gError
from pix2g_kg.schema.settings import Settings, load_settings
from pix2g_kg.semantics.vision.models import cache_folder
from pix2g_kg.semantics.vision.perceiver import Perceiver


def main(settings_file: str | None = None) -> None:
    try:
        settings = load_settings(Path(settings_file)) if settings_file else Settings()
        Perceiver(settings).prepare()
    except Pix2gError as error:
        sys.exit(str(error))
    print(f"The models are in {cache_folder()}.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
