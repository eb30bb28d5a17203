"""Keeps an embedding and the best photograph of each tracked object. They are stored beside the graph, not in it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from pix2g_kg.schema.observations import Photo
from pix2g_kg.semantics.tracks import Track
from pix2g_kg.store.records import Look, encode, look_name, photo_name


class Album:
    def __init__(self, looks: Iterable[Look] = ()) -> None:
        self._looks = {look.track: look for look in looks}
        self._unsaved: dict[str, bytes | None] = {}

    def add(self, track: int, photo: Photo) -> None:
        embedding = photo.embedding.astype(np.float16)
        known = self._looks.get(track)
        number = known.photo if known else track
        if not known or photo.quality > known.quality:
            self._unsaved[photo_name(number)] = encode(photo_name(number), photo.jpeg)
        new = Look(track, "", photo.model, embedding, photo.quality, photo.quality, number)
        self._looks[track] = _merged(known, new) if known else new

    def end(self, track: int, heir: int | None) -> None:
        """The track that takes it over gets its embedding, and its photograph if that is the better one."""
        if not (old := self._looks.pop(track, None)):
            return
        if old.name:
            self._unsaved[old.name] = None
        photos = {old.photo}
        if heir is not None:
            known = self._looks.get(heir)
            self._looks[heir] = _merged(known, old) if known else old
            self._looks[heir].track, self._looks[heir].name = heir, known.name if known else ""
            photos = {old.photo, (known or old).photo} - {self._looks[heir].photo}
        self._unsaved |= {photo_name(number): None for number in photos}

    def unsaved(self, changed: Iterable[int], tracks: Mapping[int, Track]) -> dict[str, bytes | None]:
        """A look is stored under the uid of its object once there is one, so that readers can find it."""
        state, self._unsaved = self._unsaved, {}
        looks = [self._looks[number] for number in sorted(changed) if number in self._looks]
        state |= {look.name: None for look in looks if look.name}
        for look in looks:
            look.name = look_name(tracks[look.track].uid or str(look.track))
            state[look.name] = encode(look.name, look)
        return state


def _merged(known: Look, new: Look) -> Look:
    """The mean of the embeddings, in which better photographs weigh more. Those of two models do not mix."""
    best = new if new.quality > known.quality else known
    embedding, weight = best.embedding, best.weight
    if known.model == new.model and known.embedding.shape == new.embedding.shape:
        weight = known.weight + new.weight
        embedding = known.embedding * (known.weight / weight) + new.embedding * (new.weight / weight)
    return Look(known.track, known.name, best.model, embedding, weight, best.quality, best.photo)
