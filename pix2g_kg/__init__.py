"""LiDAR and camera data to a building graph. `build`, `live` and `open` are the ways in."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pix2g_kg.api import Site, build, live, open
    from pix2g_kg.schema.errors import Pix2gError
    from pix2g_kg.schema.settings import Settings

__all__ = ["Pix2gError", "Settings", "Site", "build", "live", "open"]

# ONNX Runtime reports usage to its makers unless told otherwise before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """Names load on first use, so that a short command imports only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = {"Pix2gError": "schema.errors", "Settings": "schema.settings"}.get(name, "api")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
