"""`POST /v1/NAME` for each operation, and `GET` too for those that read and need no argument."""

import anyio
from fastapi import APIRouter, HTTPException, Request, Response

from pix2g_kg.service.catalogue import Operation, catalogue
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.replies import json_reply
from pix2g_kg.store.engine import PROCESSES

MAX_BODY_BYTES = 4 << 20
THREADS = PROCESSES
"""For each operation apart, so that slow queries hold up no route and no worker. With no more than there are engines,
requests wait their turn here, in order, where the engines would let latecomers overtake."""


def router(operations: Operations) -> APIRouter:
    routes = APIRouter(prefix="/v1")
    for operation in catalogue().values():
        _add(routes, operation, operations)
    return routes


def _add(routes: APIRouter, operation: Operation, operations: Operations) -> None:
    threads = anyio.CapacityLimiter(THREADS)

    async def answer(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, f"A request may have {MAX_BODY_BYTES >> 20} MB at most. Send less at once.")
        if request.query_params:
            raise HTTPException(400, f"Arguments go in the body: POST them to /v1/{operation.name} as a JSON object.")
        return await anyio.to_thread.run_sync(
            lambda: json_reply(operation.call(operations, bytes(body))), limiter=threads
        )

    needs_arguments = "required" in operation.schema
    takes = {
        "requestBody": {"required": needs_arguments, "content": {"application/json": {"schema": operation.schema}}}
    }
    for method in ["POST"] if needs_arguments or operation.writes else ["POST", "GET"]:
        routes.add_api_route(
            f"/{operation.name}",
            answer,
            methods=[method],
            response_model=operation.answer,
            operation_id=operation.name if method == "POST" else f"get_{operation.name}",
            summary=operation.name.replace("_", " ").capitalize(),
            description=operation.description,
            tags=["corrections" if operation.writes else "questions"],
            openapi_extra=takes if method == "POST" else None,
        )
