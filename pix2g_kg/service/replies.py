"""How answers and errors look over HTTP."""

from typing import Any, NotRequired

import msgspec
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from typing_extensions import TypedDict

from pix2g_kg.schema.errors import LinkError, MissingExtraError, NotFoundError, Pix2gError, SiteError
from pix2g_kg.service.operations import ReadOnlyError

_STATUSES = {NotFoundError: 404, ReadOnlyError: 409, SiteError: 409, MissingExtraError: 409, LinkError: 503}


class Problem(TypedDict):
    """`detail` names the cause and the remedy. `error` is the class in `pix2g_kg.schema.errors`.

    `blocked_by` lists the uids of what stands in the way of a route.
    """

    detail: str
    error: NotRequired[str]
    blocked_by: NotRequired[list[str]]


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused, not found, or stopped at a limit"},
    503: {"model": Problem, "description": "Neo4j or the mapper cannot be reached just now"},
}


def json_reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


async def problem_reply(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return json_reply({"detail": f"{first['loc'][-1]}: {first['msg']}.", "error": "InputError"}, 400)
    kind = next(kind for kind in type(error).__mro__ if kind.__module__ == Pix2gError.__module__)
    status = next((status for known, status in _STATUSES.items() if isinstance(error, known)), 400)
    problem: Problem = {"detail": str(error), "error": kind.__name__}
    if blocked_by := getattr(error, "blocked_by", None):
        problem["blocked_by"] = blocked_by
    return json_reply(problem, status)
