"""The routes that carry more than an answer: the change feed and robots' trails."""

import threading
from collections.abc import Callable
from typing import Annotated, Any

import anyio
from cachetools import TTLCache, cached
from fastapi import APIRouter, Query, Response

from pix2g_kg.service.changes import LONGEST_WAIT, Changes, Feed
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.replies import json_reply
from pix2g_kg.service.requests import in_time

TRAIL_POINTS = 5000
"""For each robot. A longer trail is thinned."""
TRAIL_AGE = 10.0
"""Seconds for which trails are reused, since reading them takes every stored sweep."""


def router(operations: Operations, stopping: Callable[[], bool]) -> APIRouter:
    routes, reader = APIRouter(prefix="/v1", tags=["site"]), operations.reader
    feed, one_at_a_time = Feed(reader, stopping), anyio.CapacityLimiter(1)

    @routes.get("/changes", response_model=Changes)
    async def changes(
        after: Annotated[int | None, Query(ge=0, le=2**53, description="The last `seq` that you have.")] = None,
        site: Annotated[str | None, Query(description="The site that it belongs to.")] = None,
        wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="Seconds to wait for a change.")] = 0,
    ) -> Response:
        """The next deltas. A snapshot comes instead without `after`, or if the site was replaced or its log trimmed."""
        return Response(await feed.after(site, after, wait), media_type="application/json")

    @cached(TTLCache(1, TRAIL_AGE), lock=threading.Lock())
    def read_trails(_site: str) -> dict[str, Any]:
        from pix2g_kg.mapping.stored import StoredMap

        trails = StoredMap(reader.folder).trajectories().items()
        return {robot: trail[:: len(trail) // TRAIL_POINTS + 1].round(2).tolist() for robot, trail in trails}

    @routes.get("/trails", response_model=dict[str, list[list[float]]])
    async def trails() -> Response:
        """For each robot, the time, x, y and z of its sensor along its way."""
        return json_reply(await in_time(lambda: read_trails(reader.site), one_at_a_time))

    return routes
