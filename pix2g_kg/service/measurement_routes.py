"""The routes for checking the model: the measured map in tiles, and what deserves a look."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import anyio
from fastapi import APIRouter, Query, Response
from typing_extensions import TypedDict

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.service.replies import json_reply
from pix2g_kg.service.requests import in_time

if TYPE_CHECKING:
    from pix2g_kg.queries.measured import MeasuredMap

Elevation = Annotated[float, Query(allow_inf_nan=False, description="The storey nearest to this z is taken.")]
Zoom = Annotated[int, Query(ge=0, le=7, description="A pixel is 5 cm at 0, and twice as wide at each step.")]
Index = Annotated[int, Query(ge=-(2**31), le=2**31)]


class Tiles(TypedDict):
    """Each tile is its row, its column and a number that changes with it. Its lower left corner is at
    x = column * `metres`, y = row * `metres`."""

    metres: float
    tiles: Sequence[Sequence[int]]


def router(reader: Reader) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["site"])
    # A screenful of tiles takes one thread, and leaves the others to planners.
    tile_thread, review_thread = anyio.CapacityLimiter(1), anyio.CapacityLimiter(1)

    @cache
    def measured() -> "MeasuredMap":
        from pix2g_kg.queries.measured import MeasuredMap

        return MeasuredMap(reader.folder)

    @routes.get("/measurements", response_model=Tiles)
    async def measurements(elevation: Elevation = 0, zoom: Zoom = 0) -> Response:
        """The tiles in which something was measured on one storey."""

        def answer() -> Tiles:
            from pix2g_kg.queries.measured import picture_metres

            return {"metres": picture_metres(zoom), "tiles": measured().storey(elevation).pictures(zoom)}

        return json_reply(await in_time(answer, tile_thread))

    @routes.get("/measurements/tile", response_class=Response, responses={200: {"content": {"image/png": {}}}})
    async def tile(row: Index, column: Index, elevation: Elevation = 0, zoom: Zoom = 0) -> Response:
        """The occupancy grid, or the cloud between 0.25 and 1.85 m above the floor, as a PNG with y up."""
        picture = await in_time(lambda: measured().storey(elevation).picture(row, column, zoom), tile_thread)
        return Response(picture, media_type="image/png")

    @routes.get("/review", response_model=dict[str, list[dict[str, Any]]])
    async def review() -> Response:
        """`doubts`: unreachable rooms, gaps in walls, odd doors, rooms little seen, and scanned floor in no room."""

        def answer() -> object:
            from pix2g_kg.queries.review import review

            graph, measurements = reader.graph(), None
            with suppress(SiteError):  # Neo4j alone holds no measurements.
                measurements = measured()
            return {"doubts": review(graph, measurements)}

        return json_reply(await in_time(answer, review_thread))

    return routes
