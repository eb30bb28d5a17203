"""Reads files into a mapper: every observation, from where the site left off."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping.intake import MOST_POINTS_HELD
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.schema.observations import Cloud, Frame, Observation


class OtherInputError(SiteError):
    def __init__(self, db: Path, name: object) -> None:
        super().__init__(
            f"{db} holds a site made from other input than {name}. Give --append to add it to that site, "
            "--replace to start afresh, or another --db."
        )


def admit(mapper: Mapper, sources: Sequence[Source], append: bool) -> list[Source]:
    """The sources that are not fully mapped yet. Refuses strangers to the site unless `append` is set."""
    progress = mapper.progress
    strangers = [source for source in sources if source.fingerprint not in progress.inputs]
    if strangers and mapper.graph.nodes and not append:
        raise OtherInputError(mapper.folder.path, strangers[0].name)
    if sources and not progress.inputs:
        progress.name = _name_for(Path(sources[0].name))
    progress.inputs += dict.fromkeys(source.fingerprint for source in strangers)
    due = {source.fingerprint: source for source in sources if source.fingerprint not in progress.finished}
    for source in due.values():
        if progress.map_from_input is None:
            progress.map_from_input = source.map_from_input
    return list(due.values())


def observations_of(mapper: Mapper, sources: Sequence[Source]) -> Iterator[Observation]:
    """Finished maps first, then the recordings side by side in order of time, with their images looked at."""
    yield from _maps(mapper, [source for source in sources if source.kind == "map"])
    recordings = (
        _perceived(source, mapper.acknowledged.get(source.fingerprint, 0)) for source in sources if source.kind != "map"
    )
    yield from heapq.merge(*recordings, key=lambda observation: observation.time)


def needs_perceiving(observation: Observation) -> bool:
    return isinstance(observation, Frame) and observation.colour is not None and observation.detections is None


def _name_for(path: Path) -> str:
    """Savers call every map "map", so its folder says more."""
    stem = path.name.partition(".")[0]
    return (path.parent.name if stem == "map" else stem) or "Site"


def _maps(mapper: Mapper, sources: Sequence[Source]) -> Iterable[Observation]:
    """Clouds are studied together first. Those too large to hold are read twice."""

    def read() -> Iterator[Observation]:
        return (observation for source in sources for observation in source.observations())

    held: list[Observation] = []
    samples: list[np.ndarray] = []
    stride = 1
    for observation in read():
        held = [*held, observation] if stride == 1 else []
        if isinstance(observation, Cloud):
            samples.append(observation.points if stride == 1 else observation.points[::stride].copy())
            if sum(map(len, samples)) > MOST_POINTS_HELD:
                samples, stride, held = [sample[::2].copy() for sample in samples], stride * 2, []
    if samples:
        sample = samples.pop() if len(samples) == 1 else np.concatenate(samples)
        samples.clear()
        mapper.intake.foresee([source.fingerprint for source in sources], sample)
    return (held.pop(0) for _ in range(len(held))) if stride == 1 else read()


def _perceived(source: Source, mapped: int) -> Iterator[Observation]:
    perceiver = None
    for observation in source.observations():
        if isinstance(observation, Frame) and needs_perceiving(observation):
            if perceiver is None:
                from pix2g_kg.semantics.vision.perceiver import Perceiver

                perceiver = Perceiver(source.settings)
            if observation.seq <= mapped:
                perceiver.skip(observation)
            else:
                observation = perceiver(observation)
        yield observation
