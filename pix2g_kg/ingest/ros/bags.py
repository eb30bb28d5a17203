"""ROS 1 bags, and ROS 2 bags as .db3 or .mcap: a file, a bag's folder, or a folder of consecutive files."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from pix2g_kg.ingest.reading import DamageError, Losses, Reading, blaming
from pix2g_kg.ingest.ros.depth_cameras import settled, with_camera_frame
from pix2g_kg.ingest.ros.frames import anchor
from pix2g_kg.ingest.ros.messages import Topic, frame_of
from pix2g_kg.ingest.ros.plan import Plan, make_plan
from pix2g_kg.ingest.ros.storage import Storage, open_storage
from pix2g_kg.ingest.ros.survey import RANGE_KINDS, TRANSFORM_KINDS, Survey, is_static
from pix2g_kg.ingest.ros.translator import Translator
from pix2g_kg.ingest.unposed import without_poses
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Observation
from pix2g_kg.schema.settings import RosSettings, Settings

log = logging.getLogger(__name__)

SURVEY_S = 30.0
"""By now the drivers and the SLAM system are normally up. If no sensor has a pose yet, the survey goes on."""


def open_bag(path: Path, settings: Settings) -> Reading:
    return open_bags([path], settings, str(path))


def open_bags(parts: Sequence[Path], settings: Settings, name: str) -> Reading:
    survey = Survey(name, settings.ros)
    counts: Counter[Topic] = Counter()
    losses, sound = Losses(), []
    for part in parts:
        # One file of a split recording may be lost. The only file may not.
        with losses.spared("files", part) if len(parts) > 1 else blaming(part), open_storage(part) as storage:
            counts += storage.counts
            survey.know(counts)
            _survey(survey, storage, settings.ros)
            sound.append(part)
    if not sound:
        raise DamageError(f"Every file of {name} is damaged or cut off. Copy them again.")
    plan = make_plan(survey, settings.ros)
    count = sum(counts[topic] for topic in Translator(survey, plan, settings.ros).leading_topics())
    files = sorted(parts) if parts[0].with_name("metadata.yaml").is_file() else parts
    read = partial(_read, sound, survey, plan)
    reading = Reading("recording", partial(read, settings.ros), count, files)
    if plan.anchoring and not plan.ranges:
        reading = settled(name, reading, read, settings)
    elif plan.anchoring and [bool(camera.depth) for camera in plan.cameras] == [True]:
        reading = replace(reading, read=partial(read, with_camera_frame(name, read, settings.ros)))
    if not plan.anchoring:
        unposed = partial(read, msgspec.structs.replace(settings.ros, camera_frame="optical"))
        reading = without_poses(replace(reading, read=unposed), survey.no_poses(), settings)
    for note in (plan.choice, *plan.notes):
        log.warning("%s", note)
    return reading


def _survey(survey: Survey, storage: Storage, settings: RosSettings) -> None:
    topics = [topic for topic in +storage.counts if survey.wants(topic)]
    changing = [topic for topic in topics if topic.kind in TRANSFORM_KINDS and not is_static(topic)]
    # One topic at a time, so that the bag's index leads straight to its first message, however late that is.
    for topic in topics:
        for record in storage.records([topic]) if topic not in changing else ():
            survey.see(*record)
            if not survey.wants(topic):
                break
    sensors = {frame_of(survey.samples[topic]) for topic in survey.of(*RANGE_KINDS, "CameraInfo")}
    until = math.nan
    for topic, arrival, data in storage.records(changing):
        survey.see(topic, arrival, data)
        if not arrival < until:
            if arrival >= until and any(anchor(survey, frame, settings) for frame in sensors):
                break
            until = arrival + SURVEY_S


def _read(parts: Sequence[Path], survey: Survey, plan: Plan, settings: RosSettings) -> Iterator[Observation]:
    translator = Translator(survey, plan, settings)
    placed = 0
    for observation in _translated(parts, translator):
        placed += 1
        yield observation
    translator.losses.report()
    if not placed:
        raise InputError(
            f"{survey.name} has no sound sensor message with a pose within a second of it. {survey.listing()}"
        )
    for topic, number in translator.unplaced.items():
        log.warning("Left out %d messages on %s, which had no pose.", number, topic)


def _translated(parts: Sequence[Path], translator: Translator) -> Iterator[Observation]:
    for part in parts:
        with open_storage(part) as storage:
            for record in storage.records({topic for topic in storage.counts if translator.wants(topic)}):
                yield from translator.feed(*record)
            for loss in storage.losses:
                log.warning("%s", loss)
    yield from translator.release(math.inf)
