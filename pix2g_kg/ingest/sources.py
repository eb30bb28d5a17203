"""Works out the format of an input, and turns it into a numbered stream of observations."""

from __future__ import annotations

import hashlib
import itertools
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from pix2g_kg.ingest.folders import open_folder
from pix2g_kg.ingest.formats import open_file
from pix2g_kg.ingest.placing import placed, site_from_robot
from pix2g_kg.ingest.reading import Kind, Reading, blaming
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import MAX_LEVEL, Observation
from pix2g_kg.schema.packing import pack
from pix2g_kg.schema.settings import Settings, changed_settings

_SAMPLED_BYTES, _BLOCK_BYTES = 64 << 20, 4096
"""Format 1 knew a larger input only by its sizes and by blocks spread evenly through it."""
_ROS_DEFAULTS = {
    "topics": (),
    "map_frame": "",
    "pose_topic": "",
    "path_topic": "",
    "mounts": {},
    "camera_frame": "auto",
    "labels": (),
    "min_range": 0.0,
    "max_range": 0.0,
}
"""Part of every fingerprint, so never to be edited. Any other setting counts only where it is not at its default."""


@dataclass(frozen=True)
class Source:
    name: str
    fingerprint: str
    """Equal for the same content read in the same way, and new for each live link. It names the stream."""
    robot: str
    reading: Reading
    settings: Settings
    level: int | None = None
    files: Sequence[Path] = ()
    """All that is read."""
    _sampled: Callable[[], str] | None = None
    _live_seqs: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    @property
    def kind(self) -> Kind:
        return self.reading.kind

    @property
    def count(self) -> int | None:
        """About how many observations to expect, for showing progress."""
        return self.reading.count

    @cached_property
    def map_from_input(self) -> np.ndarray | None:
        """What levels the poses, which stay as the input has them. None for level input, and for a placed robot."""
        if self.reading.find_level is None or self.robot in self.settings.transforms:
            return None
        with blaming(self.name):
            return self.reading.find_level()

    @cached_property
    def former_fingerprint(self) -> str:
        """The one that a site of format 1 has for it."""
        with blaming(self.name):
            return self._sampled() if self._sampled else self.fingerprint

    def observations(self) -> Iterator[Observation]:
        """In file order and numbered from 1, the same at each call. A live source carries on instead."""
        seqs = self._live_seqs if self.kind == "live" else itertools.count(1)
        transform = site_from_robot(self.settings, self.robot)
        about: dict[str, Any] = {"robot": self.robot, "stream": self.fingerprint, "level": self.level}
        about |= {"recorded": self.kind != "live", "placed": transform is not None}
        about["site_from_robot"] = tuple(map(float, self.settings.transforms.get(self.robot, ())))
        with blaming(self.name):
            for observation in self.reading.read():
                if transform is not None:
                    observation = placed(observation, transform)
                yield replace(observation, seq=next(seqs), **about)

    def close(self) -> None:
        """From any thread: makes a live source's `observations` end within a moment."""
        if self.reading.stop:
            self.reading.stop.set()


def open_source(
    path_or_url: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    robot: str | None = None,
    level: int | None = None,
) -> Source:
    """Raises `InputError` here, and not half way through, for every fault that is cheap to find."""
    name, settings, robot = os.fspath(path_or_url), settings or Settings(), robot or "robot"
    site_from_robot(settings, robot)
    if abs(level or 0) > MAX_LEVEL:
        raise InputError(f"--level is the number of a storey, within {MAX_LEVEL} of 0, and not {level}.")
    if name.lower().startswith(("ws://", "wss://")):
        from pix2g_kg.ingest.ros.foxglove import open_bridge, public_name

        reading = open_bridge(name, settings)
        return Source(public_name(name), secrets.token_hex(12), robot, reading, settings, level)
    path = Path(name).expanduser()
    with blaming(name):
        if path.name == "metadata.yaml" and path.is_file():  # A ROS 2 bag's table of contents.
            path = path.parent
        reading = open_folder(path, settings) if path.is_dir() else open_file(path, settings)
        camera = settings.camera_mount, settings.intrinsics, settings.depth_scale
        sides = [_digest(file) for file in reading.side_files]
        ros, storey = _ROS_DEFAULTS | changed_settings(settings.ros), [] if level is None else [{"level": level}]
        manner = pack((robot, settings.transforms.get(robot), ros, camera, *sides, *settings.crop, *storey))
        files = reading.files or [path]
        fingerprint, sampled = _fingerprint(files, manner), partial(_fingerprint, files, manner, _SAMPLED_BYTES)
        return Source(name, fingerprint, robot, reading, settings, level, [*files, *reading.side_files], sampled)


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _fingerprint(files: Sequence[Path], manner: bytes, most_bytes: int | None = None) -> str:
    sizes = [path.stat().st_size for path in files]
    digest = hashlib.sha256(manner + pack(sizes))
    block = _BLOCK_BYTES if most_bytes else 1 << 20
    stride = block * max(1, -(-sum(sizes) // most_bytes)) if most_bytes else block
    for path, size in zip(files, sizes, strict=True):
        with path.open("rb") as file:
            for offset in range(0, size, stride):
                file.seek(offset)
                digest.update(file.read(block))
    return digest.hexdigest()[:24]
