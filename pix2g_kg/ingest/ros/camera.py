"""Puts one camera's images, depth and detections together into frames."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL, is_link_frame
from pix2g_kg.ingest.ros.lens import Lens
from pix2g_kg.ingest.ros.messages import Topic, frame_of, stamp_of
from pix2g_kg.ingest.ros.pictures import colour_of, depth_of, detections_of
from pix2g_kg.ingest.ros.plan import CameraPlan
from pix2g_kg.ingest.ros.survey import Survey
from pix2g_kg.ingest.ros.tf import Moment, TransformTree
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.settings import RosSettings

SAME_EXPOSURE_S = 0.035
"""Just over one period at 30 Hz, for colour and depth that are not triggered together."""
KEPT_MESSAGES = 75
"""Of each companion topic: as long, at 30 Hz, as a frame may wait."""


class Camera:
    """Each message of the `leader` topic makes a frame, with the nearest message of the `companion` topic."""

    def __init__(self, plan: CameraPlan, survey: Survey, settings: RosSettings, *, maps_structure: bool) -> None:
        self.plan, self._survey, self._settings = plan, survey, settings
        topics = [topic for topic in (plan.detections or plan.colour, plan.depth) if topic]
        self.leader, *others = topics[::-1] if maps_structure else topics
        self.companion = others[0] if others else None
        self.frame = self._frame(plan.info, topics[0])
        self._lens = Lens(survey.samples[plan.info], rectified=plan.rectified)
        self._depth_lens, self._depth_frame = self._lens, self.frame
        if plan.depth and plan.depth_info and plan.depth_info != plan.info:
            self._depth_lens = Lens(survey.samples[plan.depth_info], rectified="rect" in plan.depth.name)
            self._depth_frame = self._frame(plan.depth_info, plan.depth)
        self._recent: deque[tuple[Moment, Any]] = deque(maxlen=KEPT_MESSAGES)
        self._is_link = {"auto": None, "link": True, "optical": False}[settings.camera_frame]
        if self._is_link is None and "optical" in self.frame:
            self._is_link = False  # Its z axis may well point at the ceiling.

    def _frame(self, info: Topic, topic: Topic) -> str:
        return frame_of(self._survey.samples[info]) or frame_of(self._survey.samples[topic])

    def keep(self, message: Any, arrival: float) -> None:
        self._recent.append((Moment(stamp_of(message), arrival), message))

    def has_passed(self, moment: Moment) -> bool:
        return not self.companion or bool(self._recent and not self._recent[-1][0].stamp < moment.stamp)

    def assemble(self, message: Any, moment: Moment, map_from_frame: np.ndarray, tree: TransformTree) -> Frame:
        plan, lens = self.plan, self._lens
        messages = {self.leader: message, self.companion: self._companion_of(moment)}
        colour = depth = detections = None
        if self._is_link is None:
            self._is_link = is_link_frame(map_from_frame)
        turn = LINK_FROM_OPTICAL if self._is_link else np.eye(4)
        if plan.colour and (found := messages[plan.colour]):
            colour = lens.straight_image(colour_of(found, plan.colour.name))
        if plan.detections and (found := messages[plan.detections]):
            detections = tuple(map(lens.straight_detection, detections_of(found, self._labels(), plan.detections.name)))
        if plan.depth and (found := messages[plan.depth]):
            depth = self._depth_lens.straight_image(depth_of(found, plan.depth.name))
            source = self._depth_lens
            if (self._depth_frame, source.size, source.intrinsics.tolist()) != (
                self.frame,
                lens.size,
                lens.intrinsics.tolist(),
            ):
                offset = tree.lookup(self.frame, self._depth_frame, moment)
                depth = lens.registered(depth, source, np.eye(4) if offset is None else turn.T @ offset @ turn)
        return Frame(
            map_from_camera=map_from_frame @ turn,
            intrinsics=lens.intrinsics,
            size=lens.size,
            colour=colour,
            depth=depth,
            detections=detections,
        )

    def _companion_of(self, moment: Moment) -> Any:
        clock = 1 if np.isnan(moment.stamp) else 0
        gaps = [abs(kept[clock] - moment[clock]) for kept, _ in self._recent]
        if not gaps or min(gaps) > SAME_EXPOSURE_S:
            return None
        index = gaps.index(min(gaps))
        kept, message = self._recent[index]
        if self.companion == self.plan.detections:  # One sighting must not count twice.
            self._recent[index] = kept, None
        return message

    def _labels(self) -> dict[int, str]:
        published = [self._survey.samples[topic].class_map for topic in self._survey.of("LabelInfo")]
        return dict(enumerate(self._settings.labels)) or {
            each.class_id: each.class_name for classes in published for each in classes
        }
