"""`POST /v1/NAME` for each operation, and `GET` too for those that read and need no argument."""

import anyio
from fastapi import APIRouter, HTTPException, Request, Response

from pix2g_kg.service.catalogue import Operation, catalogue
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.replies import json_reply
from pix2g_kg.service.requests import in_time
from pix2g_kg.store.engine import MOST_WAITING, PROCESSES

MAX_BODY_BYTES = 4 << 20
THREADS = 4
"""For each operation apart, so that slow ones of one kind hold up no other. Further requests wait, in order."""


def threads_for(operation: Operation) -> anyio.CapacityLimiter:
    """Slow queries wait for their turn on a thread, and must leave some for the quick ones."""
    return anyio.CapacityLimiter(MOST_WAITING + PROCESSES if operation.name == "query" else THREADS)


def router(operations: Operations) -> APIRouter:
    routes = APIRouter(prefix="/v1")
    for operation in catalogue().values():
        _add(routes, operation, operations)
    return routes


def _add(routes: APIRouter, operation: Operation, operations: Operations) -> None:
    threads = threads_for(operation)

    async def answer(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, f"A request may have {MAX_BODY_BYTES >> 20} MB at most. Send less at once.")
        if request.query_params:
            raise HTTPException(400, f"Arguments go in the body: POST them to /v1/{operation.name} as a JSON object.")
        return await in_time(lambda: json_reply(operation.call(operations, bytes(body))), threads)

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
