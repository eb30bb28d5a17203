"""LiDAR and camera data to a building graph. `build`, `live` and `open` are the ways in."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pix2g_kg.api import Site, build, live, open
    from pix2g_kg.schema.errors import Pix2gError
    from pix2g_kg.schema.settings import Settings
    from pix2g_kg.service.worker.sender import Sender

__all__ = ["Pix2gError", "Sender", "Settings", "Site", "build", "live", "open"]
_HOMES = {"Pix2gError": "schema.errors", "Sender": "service.worker.sender", "Settings": "schema.settings"}

# ONNX Runtime reports usage to its makers unless told otherwise before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """Names load on first use, so that a short command imports only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
