"""Adds to a camera's keyframes what the networks see in them."""

from __future__ import annotations

from functools import cached_property

from msgspec.structs import replace

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.vocabulary import PERSON
from pix2g_kg.semantics.vision.floors.finder import FloorFinder
from pix2g_kg.semantics.vision.keyframes import Keyframes
from pix2g_kg.semantics.vision.models import Model
from pix2g_kg.semantics.vision.objects import ObjectFinder
from pix2g_kg.semantics.vision.photographer import Photographer
from pix2g_kg.semantics.vision.phrase_model import PhraseModel
from pix2g_kg.semantics.vision.places import PlaceClassifier

PLACE_SPARSENESS = 2.5
"""The kind of place changes slowly, so it is asked for at only some of the keyframes."""


class Perceiver:
    """Give it every frame, in order. Each model is loaded when the first frame needs it."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._keyframes, self._place_frames = Keyframes(), Keyframes(PLACE_SPARSENESS)

    def __call__(self, frame: Frame) -> Frame:
        """Frames between keyframes come back unchanged, with `detections` still None."""
        if not self._is_due(frame):
            return frame
        assert frame.colour is not None
        seen = self._objects(frame.colour)
        return replace(
            frame,
            detections=self._photographer(frame, *seen) if self._photographer else tuple(seen.detections),
            classes=self._objects.classes,
            place=self._places(frame.colour) if self._place_frames.take(frame) else None,
            ground=self._floors.rays(frame.colour, frame.intrinsics) if frame.depth is None else None,
        )

    def skip(self, frame: Frame) -> None:
        """For a frame that was mapped before a restart, so that the same keyframes follow it."""
        if self._is_due(frame):
            self._place_frames.take(frame)

    def prepare(self) -> None:
        """Converts every model now, and embeds the names of the classes."""
        _ = self._objects, self._places, self._photographer, self._floors

    def _is_due(self, frame: Frame) -> bool:
        return frame.colour is not None and frame.detections is None and self._keyframes.take(frame)

    @cached_property
    def _objects(self) -> ObjectFinder:
        return ObjectFinder(self._settings)

    @cached_property
    def _place_model(self) -> Model:
        return Model("images", self._settings.place_model)

    @cached_property
    def _places(self) -> PlaceClassifier:
        return PlaceClassifier(self._place_model)

    @cached_property
    def _photographer(self) -> Photographer | None:
        """Where people cannot be detected, they cannot be kept out of photographs, so none are taken."""
        name = self._settings.phrase_model
        if not name or PERSON not in self._objects.classes:
            return None
        model = self._place_model if name == self._settings.place_model else Model("images", name)
        if not model.card.takes_words:
            raise InputError(f"'{name}' has no text side. Name a SigLIP or CLIP model as phrase_model.")
        PhraseModel(name)  # This embeds the vocabulary, so that the first question need not.
        return Photographer(model)

    @cached_property
    def _floors(self) -> FloorFinder:
        return FloorFinder(self._settings.floor_model, "neural")
