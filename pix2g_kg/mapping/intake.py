"""The mapper's door. Whatever the way in, input passes here, and leaves in the graph's frame or waits."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pix2g_kg.mapping import framing
from pix2g_kg.mapping.cropping import cropped
from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.mapping.framing import CloudStudy
from pix2g_kg.mapping.placing import Claim, Placer, first_frame
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.mapping.visits import Visit, Visits
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.observations import Cloud, Finished, Grid, Observation
from pix2g_kg.schema.settings import Settings

MOST_POINTS_HELD = 8_000_000
"""Chunks of one cloud wait for each other up to this size. A larger cloud is studied beforehand, from a sample."""
GROWTH = 1.3
"""A visit with no place is held against the site again whenever it has grown by this factor."""

_log = logging.getLogger(__name__)


class Admitted(NamedTuple):
    observation: Observation
    """In the graph's frame."""
    visit: int = 0
    study: CloudStudy | None = None
    """For a cloud, its floors."""


class Intake:
    def __init__(self, progress: Progress, settings: Settings, evidence: Evidence, visits: Visits) -> None:
        self._progress, self._settings, self._evidence, self._visits = progress, settings, evidence, visits
        self.studies: dict[str, CloudStudy] = {}
        """For the streams of cloud files that were studied beforehand, so that their chunks need not wait."""
        self.at_work_on: Sequence[int] = ()
        """Arrival numbers. If there is a fault just now, it is theirs."""
        self.banned: set[int] = set()
        """Arrivals that have caused a fault, and are set aside when their turn comes."""
        self.refusal: str | None = None
        """Why the latest cloud was not mapped."""

    def has(self, observation: Observation) -> bool:
        return bool(observation.stream) and 0 < observation.seq <= self._progress.cursors.get(observation.stream, 0)

    def admit(self, observation: Observation) -> Iterator[Admitted]:
        """Yields what may be mapped now that this has come, which is as a rule just this."""
        if self.has(observation):
            return
        progress = self._progress
        if observation.stream and observation.seq:
            progress.cursors[observation.stream] = observation.seq
        progress.arrivals += 1
        self.at_work_on = [progress.arrivals]
        if isinstance(observation, Finished):
            self._visits.end(observation.stream)
            yield from self.hurry(ended=observation.stream)
            yield Admitted(observation)
        elif progress.arrivals in self.banned:
            progress.set_aside["refused"] = progress.set_aside.get("refused", 0) + 1
        else:
            visit = self._visits.hold(progress.arrivals, cropped(observation, self._settings.crop))
            if visit.is_unchecked and visit.size:
                visit.map_from_visit, visit.is_unchecked = None, False
            is_studied = observation.stream in self.studies
            has_all_chunks = is_studied or not observation.stream or visit.chunk_points > MOST_POINTS_HELD
            if visit.map_from_visit is None and self._has_shown_enough(visit, observation, has_all_chunks):
                self._place(visit, is_whole=False)
            yield from self._release(visit, with_chunks=has_all_chunks, is_whole=has_all_chunks)

    def hurry(self, ended: str | None = None) -> Iterator[Admitted]:
        """Decides from what has come so far. When one stream has ended, the others are not hurried."""
        for visit in self._visits.unfinished():
            is_whole = visit.ended or visit.stream == ended
            if is_whole or ended is None or visit.note:
                for trajectory in visit.trajectories.values():
                    trajectory.hurry()
                if visit.map_from_visit is None and (ended is not None or self._has_news_for(visit)):
                    self._place(visit, is_whole)
                yield from self._release(visit, with_chunks=True, is_whole=is_whole)

    def _has_news_for(self, visit: Visit) -> bool:
        size, site_size = visit.judged
        has_grown = visit.size > size or self._evidence.map.count > GROWTH * site_size
        return has_grown or not visit.note or visit.robot in self._settings.transforms

    def _has_shown_enough(self, visit: Visit, latest: Observation, has_all_chunks: bool) -> bool:
        if visit.note:
            return visit.size > GROWTH * visit.judged[0]
        if isinstance(latest, Cloud):
            return latest.replaces or has_all_chunks
        ready = visit.ready
        return bool(ready) and framing.has_seen_enough(list(self._visits.read(ready)))

    def _place(self, visit: Visit, is_whole: bool) -> None:
        self._drop_banned(visit)
        arrivals = self.at_work_on = [*visit.ready, *visit.chunks]
        if not arrivals:
            return
        progress, first = self._progress, next(self._visits.read(arrivals))
        is_first = not self._evidence.map and all(other.map_from_visit is None for other in self._visits.all)
        if progress.map_from_input is None:
            try:
                progress.map_from_input = first_frame(self._visits.read(arrivals), self._settings)
            except InputError as error:
                return self._refuse(visit, arrivals, error, for_good=is_whole or not visit.stream)
        claimed = progress.map_from_input if visit.before_jump is None else visit.before_jump
        if visit.level is None and (is_first or first.placed):
            visit.map_from_visit = claimed
            return
        if not visit.size and visit.level is None:
            ranging = self._visits.latest_of(visit.robot)
            visit.map_from_visit, visit.is_unchecked = ranging.map_from_visit if ranging else claimed, True
            return
        claim = Claim(
            lambda: self._visits.read(arrivals),
            claimed,
            visit.robot,
            visit.level,
            is_whole,
            is_recorded=first.recorded,
            is_placed=is_first or first.placed,
            is_map_file=first.recorded and isinstance(first, Grid) and first.time_made_up,
        )
        try:
            visit.map_from_visit, visit.note, *_ = Placer(self._evidence, self._settings).place(claim)
        except SiteError:
            raise
        except InputError as error:
            visit.note = f"could not be placed. {error}"
        except Exception as error:  # It cannot be told which of the observations is at fault, so all are kept.
            _log.exception("A visit could not be held against the site.")
            visit.note = f"could not be checked against the site, for an internal fault: {error!r}."
        visit.judged = visit.size, self._evidence.map.count

    def _release(self, visit: Visit, with_chunks: bool, is_whole: bool) -> Iterator[Admitted]:
        if visit.map_from_visit is None:
            return
        self._drop_banned(visit)
        if with_chunks and visit.chunks:
            yield from self._release_clouds(visit, list(visit.chunks), is_whole)
        for arrival in visit.ready:
            (observation,) = self._visits.read([arrival])
            if isinstance(observation, Cloud):
                yield from self._release_clouds(visit, [arrival], is_whole=True)
            else:
                yield self._admitted(visit, arrival, observation)

    def _release_clouds(self, visit: Visit, arrivals: list[int], is_whole: bool) -> Iterator[Admitted]:
        """Chunks are studied together, as one may show no floor."""
        self.at_work_on = arrivals
        clouds = [cloud for cloud in self._visits.read(arrivals) if isinstance(cloud, Cloud)]
        if (study := self.studies.get(visit.stream)) is None:
            try:
                points = np.concatenate([cloud.points for cloud in clouds])
                study = framing.study_cloud(points, visit.map_from_visit, self._settings)
            except InputError as error:
                return self._refuse(visit, arrivals, error, for_good=is_whole)
            self._evidence.add_stairs(study.stairs)
        for arrival, cloud in zip(arrivals, clouds, strict=True):
            self._progress.crs = self._progress.crs or cloud.crs
            yield self._admitted(visit, arrival, cloud, study)

    def _admitted(self, visit: Visit, arrival: int, seen: Observation, study: CloudStudy | None = None) -> Admitted:
        assert visit.map_from_visit is not None
        self.at_work_on = [arrival]
        self._visits.drop(visit, [arrival])
        self._progress.times_made_up |= seen.time_made_up
        return Admitted(framing.in_graph_frame(seen, visit.map_from_visit), visit.number, study)

    def _refuse(self, visit: Visit, arrivals: list[int], error: InputError, for_good: bool) -> None:
        """Unless it is for good, the clouds wait for more."""
        self.refusal = f"A cloud from '{visit.robot}' was not mapped. {error}"
        if for_good:
            self._visits.drop(visit, arrivals, "refused")

    def _drop_banned(self, visit: Visit) -> None:
        if self.banned:
            self._visits.drop(visit, sorted(self.banned.intersection([*visit.ready, *visit.chunks])), "refused")
