"""Who may read and who may write: tokens, and the defences against web pages from other origins."""

from __future__ import annotations

import hmac
import ipaddress
import os
import secrets
from dataclasses import dataclass, field
from typing import Literal

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pix2g_kg.schema.errors import InputError

READ_TOKEN, WRITE_TOKEN = "PIX2G_READ_TOKEN", "PIX2G_WRITE_TOKEN"
Need = Literal["nothing", "read", "write"]

_GUARD_HEADERS = {
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
    b"cache-control": b"no-cache",
    b"content-security-policy": (
        b"default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
}


@dataclass(frozen=True)
class Access:
    """The write token reads too. With no token at all, only this computer is served."""

    read_token: str = field(default="", repr=False)
    write_token: str = field(default="", repr=False)
    loopback: bool = True
    owner_token: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)
    """Made anew for each run, for commands that find it in the site folder. It may do what the write token may."""

    @classmethod
    def from_environment(cls, host: str) -> Access:
        read, write = (os.environ.get(name, "").strip() for name in (READ_TOKEN, WRITE_TOKEN))
        if not all(token.isascii() and token.isprintable() for token in (read, write)):
            raise InputError(f"{READ_TOKEN} and {WRITE_TOKEN} must each be one line of ASCII text.")
        if read and read == write:
            raise InputError(f"{READ_TOKEN} equals {WRITE_TOKEN}, so every reader could write. Make them differ.")
        if not (is_loopback(host) or read or write):
            raise InputError(
                f"Serving on {host!r} opens the site to the network, which needs tokens. Set {READ_TOKEN} and "
                f"{WRITE_TOKEN} to two secrets, such as from `openssl rand -hex 16`, or leave out --host."
            )
        return cls(read, write, is_loopback(host))

    def refusal(self, headers: Headers, need: Need) -> tuple[int, str] | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if need == "nothing":
            return None
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return 403, "Pages from another origin may not use this service."
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return 403, "Pages from another origin may not use this service."
        given = headers.get("authorization", "").partition(" ")[2].strip().encode()
        tokens = self.read_token, self.write_token, self.owner_token
        reads, writes, owns = (bool(token) and hmac.compare_digest(given, token.encode()) for token in tokens)
        if owns or writes or (reads and need == "read"):
            return None
        if reads:
            return 403, f"This token may only read. Changes need the one that the server has in {WRITE_TOKEN}."
        if self.read_token or not self.loopback or (self.write_token and need == "write"):
            return 401, f"Send the header `Authorization: Bearer TOKEN`, with the server's {need} token."
        # A page that has pointed its own name at this computer passes as same-origin, but its Host gives it away.
        if not is_loopback(host.rpartition("]")[0].lstrip("[") or host.partition(":")[0]):
            return 403, f"Without {READ_TOKEN}, this service answers only to localhost and 127.0.0.1."
        return None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Gate:
    """ASGI middleware. A path that `needs` does not list needs the right to read."""

    def __init__(self, app: ASGIApp, access: Access, needs: dict[str, Need]) -> None:
        self._app, self._access, self._needs = app, access, needs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = list(message.get("headers", ()))
                named = dict(own)
                message["headers"] = own + [header for header in _GUARD_HEADERS.items() if header[0] not in named]
            await send(message)

        app = self._app
        if scope["type"] != "lifespan":
            need = self._needs.get(scope["path"].strip(), "read")
            if refusal := self._access.refusal(Headers(scope=scope), need):
                app = JSONResponse({"detail": refusal[1]}, refusal[0], {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, guarded)
