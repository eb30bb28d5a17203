"""A bag whose only range sensor is a depth camera. Visual SLAM systems often bend ROS's rules for frames."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import msgspec

from pix2g_kg.ingest.reading import Reading
from pix2g_kg.ingest.rgbd.conventions import BASELINE_M, BASELINE_RAD, find_convention
from pix2g_kg.ingest.rgbd.upright import find_upright
from pix2g_kg.schema.observations import Frame, Observation
from pix2g_kg.schema.settings import RosSettings, Settings
from pix2g_kg.schema.transforms import motion_between

VIEWS = (4, 16)
"""The fewest different views that tell what the poses mean, and as many as are worth reading."""
MOST_FRAMES_READ = 900


def settled(
    name: str, reading: Reading, read: Callable[[RosSettings], Iterator[Observation]], settings: Settings
) -> Reading:
    """Lets the depth images say which frame the poses are for, and where up is."""
    ros = settings.ros
    as_written = msgspec.structs.replace(ros, camera_frame="optical")
    if ros.camera_frame == "auto" and len(views := _views(read(as_written))) >= VIEWS[0]:
        depths = [view.depth for view in views if view.depth is not None]
        poses = [view.map_from_camera for view in views]
        convention = find_convention(name, poses, depths.__getitem__, views[0].intrinsics)

        def corrected() -> Iterator[Observation]:
            for each in read(as_written):
                if isinstance(each, Frame):
                    yield msgspec.structs.replace(
                        each, map_from_camera=convention.map_from_camera(each.map_from_camera)
                    )

        plain_link = convention.axes == "link" and not convention.inverted
        as_link = msgspec.structs.replace(ros, camera_frame="link")
        reading = replace(reading, read=(lambda: read(as_link)) if plain_link else corrected)
    frames = reading.read
    return replace(reading, find_level=lambda: find_upright(seen, settings.up) if (seen := _views(frames())) else None)


def _views(observations: Iterable[Observation]) -> list[Frame]:
    views: list[Frame] = []
    for frame in islice(observations, MOST_FRAMES_READ):
        if isinstance(frame, Frame) and frame.depth is not None and frame.size == (views or [frame])[0].size:
            metres, radians = motion_between((views or [frame])[-1].map_from_camera, frame.map_from_camera)
            if not views or metres > BASELINE_M or radians > BASELINE_RAD:
                views.append(frame)
            if len(views) == VIEWS[1]:
                break
    return views
