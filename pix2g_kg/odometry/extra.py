"""Checks for the `odometry` extra, made before any work is done."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec

from pix2g_kg.schema.errors import InputError, MissingExtraError


def require_open3d(job: str) -> None:
    if find_spec("open3d") is None:
        raise MissingExtraError(job, "odometry")
    try:
        import_module("open3d")
    except (ImportError, OSError) as error:
        raise InputError(
            f"{job} needs Open3D, which cannot load: {error}. "
            "On Debian or Ubuntu, run: apt-get install libusb-1.0-0 libgl1 libegl1 libgomp1"
        ) from error


def require_kiss_icp(job: str) -> None:
    if find_spec("kiss_icp") is None:
        raise MissingExtraError(job, "odometry")
