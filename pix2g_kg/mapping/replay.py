"""Files on their way into a mapper: which are new to the site, where each lies, and all their observations in order."""

from __future__ import annotations

import dataclasses
import heapq
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pix2g_kg.ingest.sources import Source
from pix2g_kg.mapping import framing
from pix2g_kg.mapping.cropping import cropped, points_in
from pix2g_kg.mapping.framing import CloudStudy
from pix2g_kg.mapping.intake import MOST_POINTS_HELD
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.mapping.perception import Perception
from pix2g_kg.mapping.placing import Claim, Placer, Placing, first_frame
from pix2g_kg.mapping.visits import Visit
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.observations import Cloud, Finished, Observation
from pix2g_kg.schema.transforms import moved
from pix2g_kg.store import records
from pix2g_kg.store.inputs import input_files

GEOREFERENCED = 10_000.0
"""Metres. A cloud this far from its origin is in a survey's frame, not a SLAM run's, so it is taken as placed."""
_PAST_THE_END = 2**53


class OtherInputError(SiteError):
    def __init__(self, db: Path, name: object) -> None:
        super().__init__(
            f"{db} holds a site made from other input than {name}. Give --append to add it to that site, "
            "--replace to start afresh, or another --db."
        )


class NoPlaceError(InputError):
    def __init__(self, source: Source, note: str) -> None:
        floor = "another floor, or a known floor that has changed, give its --level N"
        if source.level is not None:
            floor = f"not level {source.level}, give its own --level N"
        super().__init__(
            f"{source.name} {note} If it is {floor}. "
            "If you know where it lies, name it with --robot and give its `transforms` in --settings, with "
            "[0, 0, 0, 0] for as it is. If it is another building, give another --db."
        )


class Replay:
    """A file can be read ahead, so it never has to wait in the site: it is placed or refused before it is mapped."""

    def __init__(self, mapper: Mapper, sources: Sequence[Source], append: bool) -> None:
        """Raises for a stranger to the site unless `append` is set, and for input that has no place in it."""
        self._mapper = mapper
        due = {source.fingerprint: source for source in _unfinished(mapper, sources, append)}
        self.sources = sorted(due.values(), key=lambda source: source.kind != "map")
        """Those that are not fully mapped yet."""
        self.findings: list[str] = []
        self._samples: dict[str, np.ndarray] = {}
        self._attempts: dict[tuple[str, int], Placing] = {}
        self._kept: list[Observation] | None = None
        if self.sources:
            mapper.check_can_map()
            self._read_maps()
            study = self._find_frame()
            self._place_sources()
            self._study_clouds(study)
            self._samples, self._attempts = {}, {}

    def observations(self) -> Iterator[Observation]:
        """Finished maps first, then the recordings side by side in order of time, with their images looked at."""
        if self._kept is None:
            yield from self._maps()
        while self._kept:
            yield self._kept.pop(0)
        recordings = (self._perceived(source) for source in self.sources if source.kind != "map")
        yield from heapq.merge(*recordings, key=lambda observation: observation.time)

    def endings(self) -> list[Finished]:
        return [Finished(stream=source.fingerprint, seq=_PAST_THE_END, recorded=True) for source in self.sources]

    def _maps(self) -> Iterator[Observation]:
        return (each for source in self.sources if source.kind == "map" for each in source.observations())

    def _perceived(self, source: Source) -> Iterator[Observation]:
        perception, mapped = Perception(source.settings), self._mapper.acknowledged.get(source.fingerprint, 0)
        return perception.look_at_all(source.observations(), after=mapped)

    def _read_maps(self) -> None:
        """Takes an even sample of the clouds. Those too large to keep are read again later."""
        self._kept, stride = [], 1
        samples: list[tuple[str, np.ndarray]] = []
        for observation in self._maps():
            if self._kept is not None:
                self._kept.append(observation)
            if isinstance(observation, Cloud):
                points = points_in(observation.points, self._mapper.settings.crop)
                samples.append((observation.stream, points if stride == 1 else points[::stride].copy()))
                if sum(len(sample) for _, sample in samples) > MOST_POINTS_HELD:
                    samples = [(stream, sample[::2].copy()) for stream, sample in samples]
                    self._kept, stride = None, stride * 2
        for stream in dict(samples):
            self._samples[stream] = _together([sample for owner, sample in samples if owner == stream])

    def _find_frame(self) -> CloudStudy | None:
        """Fixes the site's frame, if it has none. Returns the study of the clouds, if that is what it took."""
        progress, settings = self._mapper.progress, self._mapper.settings
        for source in self.sources:
            if progress.map_from_input is None:
                progress.map_from_input = source.map_from_input
        if progress.map_from_input is not None:
            return None
        if not self._samples:
            if len(self.sources) > 1:
                progress.map_from_input = first_frame(self._read(self.sources[0]), settings)
            return None
        level = next(source.level for source in self.sources if source.fingerprint in self._samples)
        study = framing.study_cloud(_together([self._samples[s] for s in self._clouds_on(level)]), None, settings)
        progress.map_from_input = study.map_from_input
        return study

    def _place_sources(self) -> None:
        """One that meets none of the others yet is tried again after them, as a later one may lie in between."""
        mapper, claimed = self._mapper, self._mapper.progress.map_from_input
        waiting = [source for source in self.sources if self._visit(source).map_from_visit is None]
        if claimed is None or not waiting:
            return
        is_alone = len(self.sources) == 1 and not mapper.evidence.map
        if all(source.level is None and (is_alone or self._is_placed(source)) for source in waiting):
            for source in waiting:
                self._visit(source).map_from_visit = claimed
            return
        placer = Placer(mapper.evidence, mapper.settings)
        waiting.sort(key=lambda source: not self._is_placed(source))
        is_last_round = False
        while waiting:
            left = [source for source in waiting if not self._try_to_place(source, placer, is_last_round)]
            waiting, is_last_round = left, len(left) == len(waiting)

    def _try_to_place(self, source: Source, placer: Placer, is_last_round: bool) -> bool:
        has_site = bool(self._mapper.evidence.map or placer.expected)
        attempt = source.fingerprint, len(placer.expected)
        if attempt not in self._attempts:
            self._attempts[attempt] = placer.place(self._claim(source, has_site))
        placing = self._attempts[attempt]
        is_in_doubt = placing.map_from_visit is None or (placing.is_apart and has_site and not self._is_placed(source))
        if is_in_doubt and not is_last_round:
            return False
        if placing.map_from_visit is None:
            raise NoPlaceError(source, placing.note)
        visit = self._visit(source)
        visit.map_from_visit, visit.note = placing.map_from_visit, placing.note
        self.findings += [f"{source.name} {placing.note}"] if placing.note else []
        placer.expected += placing.outlines
        return True

    def _study_clouds(self, first_study: CloudStudy | None) -> None:
        """The clouds of a storey are studied together, as they may be tiles of one survey."""
        visits = {source.fingerprint: self._visit(source) for source in self.sources}
        for level in dict.fromkeys(visits[stream].level for stream in self._samples):
            streams = self._clouds_on(level)
            frames = [frame for stream in streams if (frame := visits[stream].map_from_visit) is not None]
            study, first_study = first_study, None
            if study is None or not all(np.array_equal(frame, study.map_from_input) for frame in frames):
                parts = [moved(frame, self._samples[stream]) for frame, stream in zip(frames, streams, strict=True)]
                study = framing.study_cloud(_together(parts), np.eye(4), self._mapper.settings)
            self._mapper.evidence.add_stairs(study.stairs)
            self._mapper.intake.studies |= dict.fromkeys(streams, study)

    def _clouds_on(self, level: int | None) -> list[str]:
        return [each.fingerprint for each in self.sources if each.fingerprint in self._samples and each.level == level]

    def _visit(self, source: Source) -> Visit:
        return self._mapper.visits.of(source.robot, source.fingerprint, source.level)

    def _claim(self, source: Source, has_site: bool) -> Claim:
        assert self._mapper.progress.map_from_input is not None
        return Claim(
            partial(self._read, source),
            self._mapper.progress.map_from_input,
            source.robot,
            source.level,
            is_whole=True,
            is_recorded=True,
            is_placed=self._is_placed(source) or not has_site,
            is_map_file=source.kind == "map" and source.fingerprint not in self._samples,
            levelled=source.map_from_input,
        )

    def _is_placed(self, source: Source) -> bool:
        sample = self._samples.get(source.fingerprint, np.zeros((1, 3)))
        frame = self._mapper.progress.map_from_input
        is_surveyed = frame is not None and len(sample) and np.abs(moved(frame, sample[:1])).max() > GEOREFERENCED
        return source.robot in source.settings.transforms or bool(is_surveyed)

    def _read(self, source: Source) -> Iterator[Observation]:
        if source.fingerprint in self._samples:
            return iter([Cloud(points=self._samples[source.fingerprint])])
        return (cropped(observation, self._mapper.settings.crop) for observation in source.observations())


def _unfinished(mapper: Mapper, sources: Sequence[Source], append: bool) -> Iterator[Source]:
    """Notes each source among the site's inputs, under the stream that it has there."""
    has_site = bool(mapper.graph.nodes)
    if sources and not mapper.inputs:
        mapper.progress.name = _name_for(Path(sources[0].name))
    for source in sources:
        known = next((each for each in mapper.inputs if _is_same(each, source)), None)
        if known is None and has_site and not append:
            raise OtherInputError(mapper.folder.path, source.name)
        known = known or records.Input(source.fingerprint)
        known.fingerprint, known.files = source.fingerprint, input_files(source.files)
        mapper.note_input(known)
        if not known.finished:
            yield dataclasses.replace(source, fingerprint=known.stream)


def _is_same(known: records.Input, source: Source) -> bool:
    return source.fingerprint == known.fingerprint if known.fingerprint else known.stream == source.former_fingerprint


def _name_for(path: Path) -> str:
    """Savers call every map "map", so its folder says more."""
    stem = path.name.partition(".")[0]
    return (path.parent.name if stem == "map" else stem) or "Site"


def _together(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
