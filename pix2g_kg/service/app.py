"""Puts the HTTP service together."""

from importlib.metadata import version
from typing import Any, cast

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from pix2g_kg.schema.errors import Pix2gError
from pix2g_kg.service import intake, operation_routes
from pix2g_kg.service.access import Access, Gate, Need
from pix2g_kg.service.catalogue import catalogue, function_schemas
from pix2g_kg.service.metrics import Stopwatch, registry_of
from pix2g_kg.service.operations import Operations
from pix2g_kg.service.replies import PROBLEMS, problem_reply


def make_app(operations: Operations, access: Access) -> FastAPI:
    # The interactive documentation pages load their scripts from the internet, so they are off.
    app = FastAPI(title="pix2g", version=version("pix2g-kg"), docs_url=None, redoc_url=None, responses=PROBLEMS)
    needs: dict[str, Need] = {"/healthz": "nothing"}
    needs |= {f"/v1/{name}": "write" for name, operation in catalogue().items() if operation.writes}
    registry = registry_of(operations)

    @app.get("/healthz", tags=["service"])
    async def health() -> dict[str, str]:
        """Answers while the service runs. It needs no token, and tells nothing about the site."""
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
    if operations.mapper:
        workers = intake.router(cast(Any, operations.mapper))
        needs |= {cast(Any, route).path: "write" for route in workers.routes}
        app.include_router(workers)
    for kind in (Pix2gError, RequestValidationError):
        app.add_exception_handler(kind, problem_reply)
    app.add_middleware(Gate, access=access, needs=needs)
    app.add_middleware(Stopwatch, registry=registry)
    return app
