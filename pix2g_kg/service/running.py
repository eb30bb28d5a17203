"""How a command finds the `pix2g serve` that holds a site folder, and writes through it.

The server keeps its address and a token in a file that only its own user can read. The file counts only while the
server also holds a lock, which the system releases however the server ends.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import httpx
import msgspec

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import LinkError
from pix2g_kg.service.client import TIMEOUT, Client
from pix2g_kg.service.mapper_process import MapperProcess
from pix2g_kg.service.operations import Operations
from pix2g_kg.store.destination import Destination

_ADDRESS_FILE, _LOCK_FILE = "server.json", "server.lock"


class _Address(msgspec.Struct):
    url: str
    token: str


def running_server(db: Path | str) -> Client | None:
    """A client that may correct the site, if a `pix2g serve` of this user holds it. Close it after use."""
    return _FolderClient(Path(db)) if _address_in(Path(db)) else None


@contextmanager
def writable(
    db: Path, neo4j: str | None = None, site: str | None = None, *, whole_server: bool = False
) -> Iterator[Operations]:
    """Every operation on a site, corrections included: through its server if it has one, or else under its lock."""
    if client := running_server(db):
        with client:
            yield client
        return
    with MapperProcess(Destination(db, neo4j)) as mapper, Reader(db, neo4j, site, whole_server=whole_server) as reader:
        mapper.opened.result()
        yield Operations(reader, mapper)


@contextmanager
def announced(db: Path, listening_at: tuple[Any, ...], token: str) -> Iterator[None]:
    """For the server that holds the site's write lock. `listening_at` is its socket's name."""
    host, port = listening_at[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    address = _Address(str(httpx.URL(scheme="http", host=host, port=port)), token)
    file = db / _ADDRESS_FILE
    file.unlink(missing_ok=True)
    try:
        file.touch(mode=0o600, exist_ok=False)
        file.write_bytes(msgspec.json.encode(address))
    except OSError:  # On a full disk the site is still served, and commands are told that it is in use.
        yield
        return
    try:
        with filelock.FileLock(db / _LOCK_FILE, mode=0o600):
            yield
    finally:
        file.unlink(missing_ok=True)
        (db / _LOCK_FILE).unlink(missing_ok=True)


def _address_in(db: Path) -> _Address | None:
    try:
        if (db / _LOCK_FILE).exists() and _is_held(db / _LOCK_FILE):
            return msgspec.json.decode((db / _ADDRESS_FILE).read_bytes(), type=_Address)
    except (OSError, msgspec.DecodeError):  # The server is another user's, or is just ending.
        pass
    return None


def _is_held(lock: Path) -> bool:
    # Another command may hold the lock for an instant to ask the same, so a short wait tells it from a server.
    try:
        with filelock.FileLock(lock, timeout=0.02, mode=0o600).acquire(poll_interval=0.005):
            return False
    except filelock.Timeout:
        return True


class _FolderClient(Client):
    """Looks the server up for each request, so it follows a restart and never calls a port that was given up."""

    def __init__(self, db: Path) -> None:
        self._db, self._view = db, {}
        self._http = httpx.Client(timeout=TIMEOUT, trust_env=False)

    def _request(self, method: str, name: str, **options: Any) -> httpx.Response:
        if not (address := _address_in(self._db)):
            raise LinkError(
                f"The `pix2g serve` that held {self._db} has ended. Start it again, or restart this command."
            )
        self._http.base_url = address.url
        return super()._request(method, name, headers={"Authorization": f"Bearer {address.token}"}, **options)
