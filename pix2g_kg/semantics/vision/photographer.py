"""Takes photographs of detected objects, without the people in the image, and embeds them.

An embedding costs a tenth of a keyframe's time, so not every detection can have one. Detections are followed from
keyframe to keyframe by their directions, and a thing is photographed again only when it is seen much better.
"""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from PIL import Image
from scipy.optimize import linear_sum_assignment

from pix2g_kg.schema.observations import Detection, Frame, Photo
from pix2g_kg.schema.vocabulary import ALIVE, object_type
from pix2g_kg.semantics.priors import UNLISTED, prior_of
from pix2g_kg.semantics.vision.models import Model

PHOTOS_A_KEYFRAME = 4
MUCH_BETTER = 1.7
"""The factor by which a view's quality must beat that of the last photograph."""
MARGIN = 0.15
"""Share of a box's side that is added all round. The model knows a thing better with some of its surroundings."""
LONGEST_SIDE = 256
"""Pixels of a stored photograph."""
PERSON_MARGIN = 0.1
"""Likewise round a person's box, which may cut off a hand or some hair."""
MOST_HIDDEN = 0.3
"""The share of a photograph that may be painted over."""
GREY = 128
REMEMBERED = 200
SIZE_SLACK = 0.5
"""The logarithm of the factor by which a thing may differ from the usual size of its class."""
_RANGES = np.geomspace(0.3, 10, 16)
"""Metres at which a detection may lie along its ray."""

Box = tuple[float, float, float, float]


@dataclass
class _Subject:
    """A thing as it was last detected."""

    label: str
    eye: np.ndarray
    ray: np.ndarray
    angle: float
    """Radians across it."""
    sightings: int = 1
    photographed: float = 0.0
    """The quality of its best photograph so far."""


class Photographer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._subjects: dict[str, list[_Subject]] = {}

    def __call__(self, frame: Frame, detections: Sequence[Detection], people: Sequence[Box]) -> tuple[Detection, ...]:
        """The detections, with a `photo` on those that are due one. `people` are painted over."""
        assert frame.colour is not None
        hidden = _mask_of(people, frame.colour.shape[:2])
        things = [index for index, found in enumerate(detections) if object_type(found.label) not in ALIVE]
        subjects = dict(zip(things, self._follow(frame, [detections[index] for index in things]), strict=True))
        qualities = {index: _quality(detections[index], hidden) for index in things}
        # What is detected only once is often nothing at all.
        due = [i for i in things if subjects[i].sightings > 1 and qualities[i] > MUCH_BETTER * subjects[i].photographed]
        due.sort(key=lambda index: (subjects[index].photographed, -qualities[index]))
        result = list(detections)
        for index in due[:PHOTOS_A_KEYFRAME]:
            result[index] = replace(detections[index], photo=self.photo(frame.colour, detections[index], hidden))
            subjects[index].photographed = qualities[index]
        return tuple(result)

    def photo(self, colour: np.ndarray, detection: Detection, hidden: np.ndarray) -> Photo:
        """`hidden` is a mask of the image's pixels that are painted over."""
        window = _window(detection.box, MARGIN)
        crop = np.where(hidden[window][..., None], np.uint8(GREY), colour[window])
        image, jpeg = Image.fromarray(crop), io.BytesIO()
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        image.save(jpeg, "JPEG", quality=85)
        embedding, quality = self._model(crop)["embedding"], _quality(detection, hidden)
        return Photo(jpeg=jpeg.getvalue(), quality=quality, embedding=embedding, model=self._model.name)

    def _follow(self, frame: Frame, detections: Sequence[Detection]) -> list[_Subject]:
        """A subject for each detection, which carries on from an earlier one where that fits."""
        known, fresh = self._subjects.get(frame.robot, []), [_subject(frame, found) for found in detections]
        continued = set()
        if known and fresh:
            misfits = np.minimum(_misfits(fresh, known), 1)
            for new, old in zip(*linear_sum_assignment(misfits), strict=True):
                if misfits[new, old] < 1:
                    fresh[new].sightings, fresh[new].photographed = known[old].sightings + 1, known[old].photographed
                    continued.add(old)
        others = [subject for index, subject in enumerate(known) if index not in continued]
        self._subjects[frame.robot] = [*others, *fresh][-REMEMBERED:]
        return fresh


def _subject(frame: Frame, detection: Detection) -> _Subject:
    left, top, right, bottom = detection.box
    pose = frame.map_from_camera
    ray = pose[:3, :3] @ np.linalg.solve(frame.intrinsics, [(left + right) / 2, (top + bottom) / 2, 1])
    angle = math.sqrt((right - left) * (bottom - top)) / frame.intrinsics[0, 0]
    return _Subject(object_type(detection.label), pose[:3, 3], ray / np.linalg.norm(ray), angle)


def _misfits(fresh: list[_Subject], known: list[_Subject]) -> np.ndarray:
    """(fresh, known), under 1 where at some range the known one would now lie in that direction, and be that large."""
    eyes, rays, angles = (np.array([getattr(old, name) for old in known]) for name in ("eye", "ray", "angle"))
    offsets = (eyes - fresh[0].eye)[:, None] + rays[:, None] * _RANGES[:, None]
    distances = np.linalg.norm(offsets, axis=2) + 1e-6
    expected_angles = angles[:, None] * _RANGES / distances
    # A cup that looks this large cannot be far away, nor a sofa that looks this small near.
    usual_sizes = np.array([_usual_size(old.label) for old in known])
    oddness = np.nan_to_num(np.maximum(abs(np.log(angles[:, None] * _RANGES / usual_sizes[:, None])) - SIZE_SLACK, 0))
    rows = []
    for new in fresh:
        aside = np.arccos(np.clip(offsets @ new.ray / distances, -1, 1)) / new.angle
        resized = abs(np.log(expected_angles / new.angle))
        renamed = np.array([old.label != new.label for old in known])
        rows.append((aside + resized / 2 + oddness).min(axis=1) + renamed / 2)
    return np.array(rows)


def _usual_size(label: str) -> float:
    """Metres across it in an image. NaN where that varies too much to tell."""
    prior = prior_of(label)
    return math.nan if prior is UNLISTED or prior.stretches else math.sqrt(prior.size[0] * prior.size[2])


def _quality(detection: Detection, hidden: np.ndarray) -> float:
    """A photograph is better if it is large, whole and surely of the thing. 0 if people hide too much of it."""
    left, top, right, bottom = detection.box
    height, width = hidden.shape
    share_hidden = float(hidden[_window(detection.box, MARGIN)].mean())
    edges_cut = sum((left < 0.01 * width, top < 0.01 * height, right > 0.99 * width, bottom > 0.99 * height))
    size = min(math.sqrt((right - left) * (bottom - top)) / LONGEST_SIDE, 1.0)
    return size * detection.score * 0.5**edges_cut * (1 - share_hidden) * (share_hidden <= MOST_HIDDEN)


def _mask_of(people: Sequence[Box], shape: tuple[int, ...]) -> np.ndarray:
    mask = np.zeros(shape, bool)
    for box in people:
        mask[_window(box, PERSON_MARGIN)] = True
    return mask


def _window(box: Box, margin: float) -> tuple[slice, slice]:
    """The rows and columns of a box, with a margin that is a share of its sides."""
    left, top, right, bottom = box
    across, down = margin * (right - left), margin * (bottom - top)
    return slice(max(int(top - down), 0), math.ceil(bottom + down)), slice(
        max(int(left - across), 0), math.ceil(right + across)
    )
