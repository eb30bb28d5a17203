"""Adds to a camera's keyframes what the networks see in them."""

from __future__ import annotations

from functools import cached_property

from msgspec.structs import replace

from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.settings import Settings
from pix2g_kg.semantics.vision.detector import Detector
from pix2g_kg.semantics.vision.floors.finder import FloorFinder
from pix2g_kg.semantics.vision.keyframes import Keyframes
from pix2g_kg.semantics.vision.places import PlaceClassifier


class Perceiver:
    """Give it every frame, in order. Each model is loaded when the first frame needs it."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._keyframes = Keyframes()

    def __call__(self, frame: Frame) -> Frame:
        """Frames between keyframes come back unchanged, with `detections` still None."""
        if not self._is_due(frame):
            return frame
        assert frame.colour is not None
        ground = self._floors.rays(frame.colour, frame.intrinsics) if frame.depth is None else None
        return replace(frame, detections=self._detector(frame.colour), place=self._places(frame.colour), ground=ground)

    def skip(self, frame: Frame) -> None:
        """For a frame that was mapped before a restart, so that the same keyframes follow it."""
        self._is_due(frame)

    def _is_due(self, frame: Frame) -> bool:
        return frame.colour is not None and frame.detections is None and self._keyframes.take(frame)

    @cached_property
    def _detector(self) -> Detector:
        return Detector(self._settings.detector)

    @cached_property
    def _places(self) -> PlaceClassifier:
        return PlaceClassifier(self._settings.place_model)

    @cached_property
    def _floors(self) -> FloorFinder:
        return FloorFinder(self._settings.floor_model, "neural")
