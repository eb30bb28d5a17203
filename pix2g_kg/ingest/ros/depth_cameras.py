"""What the poses of a bag's depth camera mean. Visual SLAM systems often bend ROS's rules for frames."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np
from msgspec.structs import replace as changed

from pix2g_kg.ingest.poses import is_link_frame
from pix2g_kg.ingest.posing.agreement import DepthView
from pix2g_kg.ingest.posing.conventions import DEPTH_CAMERA, Convention, camera_conventions, find_convention
from pix2g_kg.ingest.posing.pairing import Pairing
from pix2g_kg.ingest.reading import Reading
from pix2g_kg.ingest.rgbd.upright import find_upright
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame, Observation
from pix2g_kg.schema.settings import RosSettings, Settings

FEWEST_VIEWS, MOST_VIEWS = 4, 16
"""The fewest different views that tell what the poses mean, and as many as are worth reading."""
MOST_FRAMES_READ = 900


def settled(
    name: str, reading: Reading, read: Callable[[RosSettings], Iterator[Observation]], settings: Settings
) -> Reading:
    """For a bag with no other range sensor: its depth says which frame the poses are for, and where up is."""
    frames = reading.read
    as_written = partial(read, changed(settings.ros, camera_frame="optical"))
    if settings.ros.camera_frame == "auto" and len(views := _views(as_written())) >= FEWEST_VIEWS:
        convention = _convention(name, views, camera_conventions())
        if convention == Convention(axes="link"):
            frames = partial(read, changed(settings.ros, camera_frame="link"))
        else:
            frames = partial(_corrected, as_written, convention)

    def find_level() -> np.ndarray | None:
        views = _views(frames())
        return find_upright(views, settings.up) if views else None

    return replace(reading, read=frames, find_level=find_level)


def _corrected(read: Callable[[], Iterator[Observation]], convention: Convention) -> Iterator[Frame]:
    for each in read():
        if isinstance(each, Frame):
            yield changed(each, map_from_camera=convention.map_from_sensor(each.map_from_camera))


def with_camera_frame(name: str, read: Callable[[RosSettings], Iterator[Observation]], ros: RosSettings) -> RosSettings:
    """Beside a LiDAR, tf is trusted. But a link frame looks just like the optical frame of a camera that looks up."""
    if ros.camera_frame != "auto":
        return ros
    as_written = changed(ros, camera_frame="optical")
    frames = (each for each in islice(read(as_written), MOST_FRAMES_READ) if isinstance(each, Frame))
    with suppress(InputError):  # A camera whose depth fits neither reading must not stop the LiDAR's map.
        if (first := next(frames, None)) and is_link_frame(first.map_from_camera):
            views = _views(chain([first], frames))
            if len(views) >= FEWEST_VIEWS:
                found = _convention(name, views, [Convention(), Convention(axes="link")])
                return changed(ros, camera_frame=found.axes)
    return ros


def _convention(name: str, frames: list[Frame], conventions: list[Convention]) -> Convention:
    views = [DepthView(frame.depth, frame.intrinsics) for frame in frames if frame.depth is not None]
    pairing = Pairing([frame.map_from_camera for frame in frames])
    return find_convention(name, DEPTH_CAMERA, [pairing], conventions, lambda index, _: views[index])[1]


def _views(observations: Iterable[Observation]) -> list[Frame]:
    views: list[Frame] = []
    for frame in islice(observations, MOST_FRAMES_READ):
        if isinstance(frame, Frame) and frame.depth is not None and frame.size == (views or [frame])[0].size:
            if not views or DEPTH_CAMERA.has_moved(views[-1].map_from_camera, frame.map_from_camera):
                views.append(frame)
            if len(views) == MOST_VIEWS:
                break
    return views
