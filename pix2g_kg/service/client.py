"""A Python client for `pix2g serve`. It has every method of `Operations`, with the same arguments and answers."""

from __future__ import annotations

import copy
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, Unpack

import httpx
import msgspec

from pix2g_kg.exporters.formats import Options, publish
from pix2g_kg.schema import errors
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.marks import marks_of
from pix2g_kg.service.access import READ_TOKEN, WRITE_TOKEN, is_loopback
from pix2g_kg.service.changes import LONGEST_WAIT
from pix2g_kg.service.operations import Operations, operation_names

TIMEOUT = 330.0
"""Seconds: a little more than the server gives an export, which takes the longest."""


class Client(Operations):
    """Raises the errors of `pix2g_kg.schema.errors` that the server met, and `LinkError` if it cannot be reached."""

    def __init__(self, url: str = "http://127.0.0.1:8765", token: str | None = None) -> None:
        """`token` defaults to PIX2G_WRITE_TOKEN, or else PIX2G_READ_TOKEN."""
        token = (os.environ.get(WRITE_TOKEN) or os.environ.get(READ_TOKEN, "") if token is None else token).strip()
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"} if token else None,
            timeout=TIMEOUT,
            trust_env=not is_loopback(httpx.URL(url).host),
        )
        self._view: dict[str, str] = {}

    def frozen(self, at: float | None = None) -> Self:
        """A client whose questions all see the graph of one moment. It shares this one's connection."""
        return self._as_of(self.freeze(at)["view"])

    def _as_of(self, view: str) -> Self:
        pinned = copy.copy(self)
        pinned._view = {"view": view}
        return pinned

    def export(self, path: str | os.PathLike[str], **options: Unpack[Options]) -> Path:
        """The extension picks the format. A format of several files arrives as PATH.zip."""
        path = Path(path)
        params = {name: value for name, value in options.items() if value is not None} | self._view
        reply = self._request("GET", "export", params={"name": path.name, **params})
        if reply.headers["content-type"] == "application/zip" and not path.name.lower().endswith("zip"):
            path = path.with_name(f"{path.name}.zip")
        return publish(path, lambda draft: (draft.write_bytes(reply.content), None)[1], self._is_input)[0]

    def _is_input(self, path: Path) -> bool:
        from pix2g_kg.store.inputs import mark_of

        return self._request("GET", "is_input", params={"mark": mark_of(path)}).json()

    def follow(self, site: str | None = None, after: int | None = None) -> Iterator[tuple[bool, GraphDelta]]:
        """Yields each delta for ever, and whether it is a snapshot, which replaces all that came before."""
        while True:
            known = {name: value for name, value in (("site", site), ("after", after)) if value is not None}
            page = self._request("GET", "changes", params=known | {"wait": LONGEST_WAIT}).json()
            for delta in msgspec.convert(page["deltas"], list[GraphDelta]):
                site, after = delta.site, delta.seq
                yield page["snapshot"], delta

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, method: str, name: str, **options: Any) -> httpx.Response:
        try:
            reply = self._http.request(method, f"/v1/{name}", **options)
        except httpx.TransportError as error:
            raise errors.LinkError(f"Cannot reach {self._http.base_url}: {error}. Is `pix2g serve` running?") from error
        if reply.is_success:
            return reply
        if reply.headers.get("content-type") != "application/json":
            raise errors.LinkError(f"{self._http.base_url} answered {reply.status_code}. Is it a `pix2g serve`?")
        problem = reply.json()
        kinds = {kind.__name__: kind for kind in vars(errors).values() if inspect.isclass(kind)}
        kind: Any = kinds.get(problem.get("error"), errors.InputError)
        failure = kind.__new__(kind, problem["detail"])
        failure.blocked_by = problem.get("blocked_by")
        raise failure


def _remote(method: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @functools.wraps(method)
    def call(self: Client, *args: Any, **options: Any) -> Any:
        _, *given = signature.bind(self, *args, **options).arguments.items()
        body = dict(given) | ({} if marks_of(method) else self._view)
        content = msgspec.json.encode(body, enc_hook=lambda array: array.tolist())
        return self._request("POST", method.__name__, content=content).json()

    return call


for _name in operation_names():
    setattr(Client, _name, _remote(getattr(Operations, _name)))
