"""The routes that workers post observations to."""

import asyncio
import secrets
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.status import VisitStatus
from pix2g_kg.schema.validation import MAX_NAME_CHARACTERS, check
from pix2g_kg.service.worker import wire

if TYPE_CHECKING:
    from pix2g_kg.mapping.live import LiveMapper

BATCHES_AT_ONCE = 2
"""Others wait, still compressed. The mapper takes one observation at a time anyway."""

_BODY = {"required": True, "content": {wire.MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}


class Receipt(BaseModel):
    run: str = Field(description="Changes when the mapper restarts, which forgets all that it had not acknowledged.")
    acknowledged: dict[str, int] = Field(description="For each stream, the last seq that is safe on the mapper's disk.")
    queued: int = Field(description="Observations that wait for the mapper.")
    error: str | None = Field(description="The mapper's latest fault.")
    visits: list[VisitStatus] = Field(description="Of these streams: those held aside, or moved to join the site.")


def router(live: "LiveMapper") -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["workers"])
    this_run = secrets.token_hex(8)
    turns = asyncio.Semaphore(BATCHES_AT_ONCE)

    def take(body: bytearray) -> set[str]:
        observations = wire.decode(body)
        for observation in observations:
            check(observation)
        for observation in observations:
            live.observe(observation)
        return {observation.stream for observation in observations if observation.stream}

    def receipt(streams: set[str]) -> Receipt:
        status = live.status()
        acknowledged = {name: live.acknowledged(name) for name in streams}
        visits = [visit for visit in status.visits if visit.stream in streams]
        return Receipt(run=this_run, acknowledged=acknowledged, queued=status.queued, error=status.error, visits=visits)

    @routes.post("/observations", openapi_extra={"requestBody": _BODY})
    async def post_observations(
        request: Request,
        stream: Annotated[
            list[str] | None, Query(max_length=wire.MAX_BATCH_OBSERVATIONS, description="More streams to report on.")
        ] = None,
        run: Annotated[
            str | None,
            Query(max_length=MAX_NAME_CHARACTERS, description="From the last receipt. After a restart it gets a 409."),
        ] = None,
    ) -> Receipt:
        """Map a MessagePack list of observations, plain or compressed with zstd. All are taken, or none."""
        if run not in (None, this_run):
            raise HTTPException(409, "The mapper has restarted. Send again all that it has not acknowledged.")
        try:
            body = await _body(request)
            async with turns:
                streams = await run_in_threadpool(take, body)
        except InputError as error:
            raise HTTPException(413 if isinstance(error, wire.TooLargeError) else 422, str(error)) from error
        except SiteError as error:
            raise HTTPException(503, str(error)) from error
        return await run_in_threadpool(receipt, streams.union(stream or ()))

    return routes


async def _body(request: Request) -> bytearray:
    if int(request.headers.get("content-length", 0)) > wire.MAX_BATCH_BYTES:
        raise wire.TooLargeError
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > wire.MAX_BATCH_BYTES:
            raise wire.TooLargeError
    return body
