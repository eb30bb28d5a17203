"""Puts the HTTP service together."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from typing import Any, cast

from cachetools import TTLCache
from fastapi import APIRouter, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from pix2g_kg.schema.errors import Pix2gError
from pix2g_kg.service import (
    downloads,
    measurement_routes,
    observation_routes,
    operation_routes,
    page_routes,
    site_routes,
)
from pix2g_kg.service.access import Access, Gate, Need
from pix2g_kg.service.catalogue import catalogue, function_schemas
from pix2g_kg.service.metrics import Stopwatch, registry_of
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.replies import PROBLEMS, problem_reply
from pix2g_kg.service.requests import Watch

HEALTH_AGE = 0.5
"""Seconds for which the mapper's answer is reused, as anyone may ask for it."""
_MCP_PATHS: dict[str, Need] = {"/mcp": "read", "/mcp/write": "write"}


class _Mcp:
    """An ASGI application that loads the MCP library on first use, as that takes longer than all the rest."""

    def __init__(self, operations: Operations, *, writes: bool) -> None:
        self._operations, self._writes = operations, writes
        self._server = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        tools = await asyncio.to_thread(import_module, "pix2g_kg.service.mcp_tools")
        self._server = self._server or tools.make_server(self._operations, writes=self._writes)
        await tools.answer_http(self._server, scope, receive, send)


def make_app(operations: Operations, access: Access, stopping: Callable[[], bool] = lambda: False) -> FastAPI:
    """`stopping` tells requests that are waiting or at work that the server is about to end."""
    # The interactive documentation pages load their scripts from the internet, so they are off.
    app = FastAPI(title="pix2g", version=version("pix2g-kg"), docs_url=None, redoc_url=None, responses=PROBLEMS)
    needs: dict[str, Need] = {"/healthz": "nothing"}
    needs |= {f"/v1/{name}": "write" for name, operation in catalogue().items() if operation.writes}
    registry = registry_of(operations)
    lately: TTLCache[str, bool] = TTLCache(1, HEALTH_AGE)

    def include(routes: APIRouter, need: Need) -> None:
        needs.update({cast(Route, route).path: need for route in routes.routes})
        app.include_router(routes)

    @app.get("/healthz", tags=["service"])
    async def health(response: Response) -> dict[str, str]:
        """503 while the site cannot be written. It needs no token, and tells nothing else about the site."""
        stalled = lately.get("stalled")
        if stalled is None and operations.mapper:
            stalled = lately["stalled"] = (await asyncio.to_thread(operations.mapper.status)).stalled
        if stalled:
            response.status_code = 503
            return {"status": "stalled"}
        return {"status": "ok"}

    @app.get("/metrics", tags=["service"], response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    def metrics() -> Response:
        """In the Prometheus text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/v1/tools", tags=["service"])
    def tools(writes: bool = False) -> list[dict[str, Any]]:
        """The operations as JSON schemas for function calling. Answer a call by posting its arguments to /v1/NAME."""
        return function_schemas(writes=writes)

    app.include_router(operation_routes.router(operations))
    include(site_routes.router(operations, stopping), "read")
    include(downloads.router(operations), "read")
    include(measurement_routes.router(operations.reader), "read")
    include(page_routes.router(), "nothing")
    if operations.mapper:
        include(observation_routes.router(cast(Any, operations.mapper)), "write")
    for path, need in _MCP_PATHS.items():
        needs[path] = need
        app.router.routes.append(Route(path, _Mcp(operations, writes=need == "write"), methods=["POST"]))
    for kind in (Pix2gError, RequestValidationError):
        app.add_exception_handler(kind, problem_reply)
    app.add_middleware(Watch, stopping=stopping)
    app.add_middleware(Gate, access=access, needs=needs)
    app.add_middleware(Stopwatch, registry=registry)
    return app
