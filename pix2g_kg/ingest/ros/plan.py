"""Chooses the topics to map from."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from functools import partial

from pix2g_kg.ingest.ros.frames import Anchoring, anchor, is_fixed, lidar_frame, loose_root
from pix2g_kg.ingest.ros.lens import is_calibrated
from pix2g_kg.ingest.ros.messages import Topic, frame_of
from pix2g_kg.ingest.ros.pictures import is_colour, is_depth, may_be_brightness
from pix2g_kg.ingest.ros.roles import REGISTERED, WHOLE_MAPS, Role, choose_ranges
from pix2g_kg.ingest.ros.survey import IMAGE_KINDS, RANGE_KINDS, Survey
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import RosSettings

_NOT_A_VIEW = re.compile(r"depth|infra|(\b|_)ir\b|right|thermal|debug|dbg|annot|mask|seg|overlay|result|detect|track")
_NOT_DEPTH = re.compile(r"infra|(\b|_)ir\b|thermal|confidence|disparity|signal|reflec|nearir|range_image")
_TRANSPORT = re.compile(r"/(compressed|compressedDepth|zstd)$")
_OPTIMISED = re.compile(r"pgo|opt|loop|graph|slam|map|correct")
_NOT_DRIVEN = re.compile(r"plan|goal|waypoint|local|ground_?truth|(\b|_)gt(\b|_)")


@dataclass(frozen=True)
class CameraPlan:
    info: Topic
    colour: Topic | None = None
    detections: Topic | None = None
    depth: Topic | None = None
    depth_info: Topic | None = None
    rectified: bool = False


@dataclass(frozen=True)
class Plan:
    ranges: dict[Topic, Role]
    cameras: tuple[CameraPlan, ...]
    anchoring: Anchoring | None
    """None for a recording without poses."""
    choice: str
    """Which topics give the structure and which were passed over, for the user to read."""
    sensor: str = ""
    """The frame whose pose the first range topic's scans carry."""
    path: Topic | None = None
    unmounted: tuple[str, ...] = ()
    """Frames that tf does not join to the robot, and that are taken to be the robot's own."""
    notes: tuple[str, ...] = ()
    """What was guessed or left out, for the user to read."""


def make_plan(survey: Survey, settings: RosSettings) -> Plan:
    listed = {name.lstrip("/") for name in settings.topics}
    if survey.robots and not listed:
        raise InputError(
            f"{survey.name} holds the robots {', '.join(survey.robots)}. Read it once for each, with --robot and "
            f"that robot's sensors in ros.topics. {survey.listing()}"
        )
    if missing := listed - {topic.name.lstrip("/") for topic in survey.samples}:
        raise InputError(f"{survey.name} has nothing usable on /{min(missing)}. Change ros.topics. {survey.listing()}")
    sensors = survey.of(*RANGE_KINDS, "CompressedImage", "Image", "Detection2DArray")
    sensors = [topic for topic in sensors if not listed or topic.name.lstrip("/") in listed]
    notes: list[str] = []
    cameras = _cameras(survey, sensors, notes, every=bool(listed))
    ranges = choose_ranges(survey, sensors, settings, has_depth=any(camera.depth for camera in cameras))
    if not ranges and not any(camera.depth for camera in cameras) and not (listed and cameras):
        raise InputError(_nothing_to_map(survey, notes))
    first = next(iter(ranges), None) or cameras[0].info
    sensor, choice = frame_of(survey.samples[first]), _choice(survey, ranges, cameras)
    if (anchoring := anchor(survey, sensor, settings)) is None:
        followed = () if ranges else tuple(camera for camera in cameras if camera.depth)[:1]
        return Plan(ranges, followed, None, choice, notes=tuple(notes))
    if ranges.get(first) in REGISTERED:
        sensor = lidar_frame(survey.tree, anchoring, settings)
    scanning = len(ranges) == 1 and ranges[first] not in WHOLE_MAPS
    path = _path(survey, settings, anchoring.fixed) if scanning else None
    roots = (
        loose_root(survey.tree, frame_of(survey.samples[topic]), anchoring, settings) for topic in ranges or [first]
    )
    unmounted = tuple(root for root in roots if root is not None and not is_fixed(root, settings))
    for root in unmounted:
        notes.append(
            f"tf does not say where {root} is on the robot, so it is taken to be at {anchoring.body}. "
            "If not, set ros.mounts."
        )
    return Plan(ranges, tuple(cameras), anchoring, choice, sensor, path, unmounted, tuple(notes))


def _choice(survey: Survey, ranges: dict[Topic, Role], cameras: list[CameraPlan]) -> str:
    chosen = [f"{topic.name} ({role})" for topic, role in ranges.items()]
    chosen = chosen or [(camera.depth or camera.detections or camera.colour or camera.info).name for camera in cameras]
    if rivals := [topic.name for topic in survey.of(*RANGE_KINDS) if topic not in ranges]:
        return f"Mapping from {', '.join(chosen)} and not from {', '.join(rivals)}. The setting ros.topics chooses."
    return f"Mapping from {', '.join(chosen)}."


def _cameras(survey: Survey, sensors: list[Topic], notes: list[str], *, every: bool) -> list[CameraPlan]:
    infos = [topic for topic in survey.of("CameraInfo") if is_calibrated(survey.samples[topic])]
    images = [topic for topic in sensors if topic.kind in IMAGE_KINDS]
    colours = [topic for topic in images if is_colour(survey.samples[topic])]
    depths = [topic for topic in images if is_depth(survey.samples[topic])]
    if not every:
        colours = [topic for topic in colours if not _NOT_A_VIEW.search(topic.name.lower())] or colours[:1]
        depths = [topic for topic in depths if not _NOT_DEPTH.search(topic.name.lower())]
        depths = [t for t in depths if "depth" in t.name.lower() or not may_be_brightness(survey.samples[t])]
    detectors = [topic for topic in sensors if topic.kind == "Detection2DArray"]
    if not infos:
        if unused := [topic.name for topic in detectors + colours + depths]:
            notes.append(f"Leaving out {', '.join(unused)}: there is no calibrated CameraInfo topic.")
        return []
    if unread := _unread(survey, images, depths):
        notes.append(f"Leaving out {', '.join(unread)}. Record 8-bit images, and depth raw or as compressedDepth PNG.")

    def nearness(one: Topic, other: Topic) -> tuple[object, ...]:
        same_frame = frame_of(survey.samples[one]) == frame_of(survey.samples[other])
        shared = len(posixpath.commonpath([f"/{one.name}", f"/{other.name}"]).strip("/"))
        return same_frame, shared, one.kind != "Detection2DArray" or not _NOT_A_VIEW.search(other.name.lower())

    def info_of(topic: Topic) -> Topic:
        return max(infos, key=lambda info: nearness(topic, info))

    # Where a detector has run, the images are not needed, nor a second camera's.
    views = {info_of(topic): topic for topic in reversed(detectors or colours)}
    plans = []
    for info, view in views.items():
        depth = max(depths, key=lambda topic: nearness(info, topic), default=None)
        if depth and len(views) > 1 and max(views, key=partial(nearness, depth)) != info:
            depth = None
        colour, detections = (None, view) if detectors else (view, None)
        rectified = any("rect" in topic.name for topic in colours if info_of(topic) == info and colour in (None, topic))
        plans.append(CameraPlan(info, colour, detections, depth, depth and info_of(depth), rectified))
    return plans or [
        CameraPlan(info_of(depth), None, None, depth, info_of(depth), "rect" in depth.name) for depth in depths[:1]
    ]


def _unread(survey: Survey, images: list[Topic], depths: list[Topic]) -> list[str]:
    """Cameras' topics, with their encodings, that no transport brings in a form that we read."""
    read = {_TRANSPORT.sub("", t.name) for t in images if t in depths or is_colour(survey.samples[t])}
    return [
        f"{topic.name} ({getattr(survey.samples[topic], 'encoding' if topic.kind == 'Image' else 'format')})"
        for topic in images
        if _TRANSPORT.sub("", topic.name) not in read and not _NOT_DEPTH.search(topic.name.lower())
    ]


def _path(survey: Survey, settings: RosSettings, fixed: str) -> Topic | None:
    paths = survey.of("Path")
    if settings.path_topic not in ("", "none"):
        if chosen := [topic for topic in paths if topic.name.lstrip("/") == settings.path_topic.lstrip("/")]:
            return chosen[0]
        raise InputError(
            f"{survey.name} has no Path on {settings.path_topic}. Change ros.path_topic. {survey.listing()}"
        )
    # LIO-SAM closes its loops in `odom`, which it pins to `map`. Any other path in such a frame is only odometry.
    pinned = [frame for frame in survey.tree.fixed_to(fixed) if is_fixed(frame, settings)]
    paths = [
        topic
        for topic in paths
        if frame_of(survey.samples[topic]) in (fixed, *(pinned if _OPTIMISED.search(topic.name.lower()) else ()))
        and not _NOT_DRIVEN.search(topic.name)
    ]
    paths.sort(key=lambda topic: (not _OPTIMISED.search(topic.name.lower()), frame_of(survey.samples[topic]) != fixed))
    return paths[0] if paths and not settings.path_topic else None


def _nothing_to_map(survey: Survey, notes: list[str]) -> str:
    raw = [topic.name for topic in survey.topics if re.search("Packet|VelodyneScan", topic.type)]
    remedy = (
        f"{', '.join(raw)} holds a driver's raw packets: play them through that driver and record its PointCloud2"
        if raw
        else "Record one of those that is no costmap, mask or free space"
    )
    return (
        f"{survey.name} has nothing to map: no PointCloud2, LaserScan, OccupancyGrid or depth image. "
        f"{remedy}, with poses on /tf or an Odometry topic. {' '.join([*notes, survey.listing()])}"
    )
