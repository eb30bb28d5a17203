"""The SQLite file of a site folder: its tables, its format version, and its faults in a user's words."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pix2g_kg.schema.errors import SiteError

FILE_NAME = "site.sqlite"
FORMAT = 2
"""Of the tables and of the records in `records.py`. `migration.py` brings an older site up to it."""
BUSY_SECONDS = 10.0
"""Only recovery after a crash makes anyone wait, and that takes well under a second."""
WAL_BYTES = 16 << 20
"""What the write-ahead log shrinks back to after a large commit."""

TABLES = (
    "CREATE TABLE site (id TEXT NOT NULL, seq INTEGER NOT NULL, time REAL, log_bytes INTEGER NOT NULL)",
    "CREATE TABLE nodes (uid TEXT NOT NULL UNIQUE, body BLOB NOT NULL)",
    "CREATE TABLE edges (start TEXT NOT NULL REFERENCES nodes (uid) ON DELETE CASCADE, type TEXT NOT NULL,"
    " end TEXT NOT NULL REFERENCES nodes (uid) ON DELETE CASCADE, body BLOB NOT NULL, UNIQUE (start, type, end))",
    "CREATE INDEX edges_by_end ON edges (end)",
    "CREATE TABLE log (seq INTEGER PRIMARY KEY, time REAL NOT NULL, delta BLOB NOT NULL, undo BLOB NOT NULL)",
    "CREATE INDEX log_by_time ON log (time)",
    "CREATE TABLE state (key TEXT PRIMARY KEY, value BLOB NOT NULL)",
    "CREATE TABLE replaced (id TEXT PRIMARY KEY)",
)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
        raise
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            remedy = "It is damaged: restore a back-up, or delete the folder and build again."
        elif name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            remedy = "Free some disk space and run again; the site keeps everything up to its last commit."
        else:
            remedy = "Check the folder's permissions, and that it is on a local disk."
        raise SiteError(f"cannot use {folder / FILE_NAME}: {error}. {remedy}") from error
    except OSError as error:
        raise SiteError(f"cannot use {folder} as a site folder: {error.strerror}. Give another --db.") from error


class Makeshift(sqlite3.Connection):
    """Would miss a writer's commits or lock it out, so it must not outlive one read."""


def _open(address: str, *pragmas: str, factory: type[sqlite3.Connection] = sqlite3.Connection) -> sqlite3.Connection:
    connection = factory(address, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
    try:
        for pragma in (*pragmas, "foreign_keys = ON", "user_version"):
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def connect_to_read(file: Path) -> sqlite3.Connection:
    address = file.absolute().as_uri()
    try:
        return _open(f"{address}?mode={'rw' if os.access(file, os.W_OK) else 'ro'}")
    except sqlite3.OperationalError:
        # A full or read-only disk has no room for the index that readers share. With nothing in the write-ahead
        # log the main file is the whole site; otherwise SQLite can keep the index in memory, for one reader alone.
        log = file.with_name(file.name + "-wal")
        if log.exists() and log.stat().st_size:
            return _open(f"{address}?mode=rw", "locking_mode = EXCLUSIVE", factory=Makeshift)
        return _open(f"{address}?immutable=1", factory=Makeshift)


def connect_to_write(file: Path) -> sqlite3.Connection:
    if not file.exists():
        file.touch(mode=0o600)  # A plan of a building is private. SQLite gives its other files the same mode.
    # Robots lose power, and a worker forgets what a commit covers, so each commit must reach the disk.
    pragmas = "journal_mode = WAL", "synchronous = FULL", f"journal_size_limit = {WAL_BYTES}"
    return _open(file.absolute().as_uri(), *pragmas)


def format_of(connection: sqlite3.Connection, folder: Path) -> int:
    """0 where there is no site."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise SiteError(f"{folder} has format {version}, but this pix2g reads up to {FORMAT}. Upgrade pix2g-kg.")
    return version


def begin_site(connection: sqlite3.Connection, folder: Path, site: str) -> None:
    """Makes the tables, or empties them and notes which site was there, so that Neo4j can drop it too."""
    if format_of(connection, folder):
        connection.execute("INSERT INTO replaced SELECT id FROM site")
        for table in ("site", "edges", "nodes", "log", "state"):
            connection.execute(f"DELETE FROM {table}")
    else:
        for statement in TABLES:
            connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    connection.execute("INSERT INTO site VALUES (?, 0, NULL, 0)", (site,))


def blank(folder: Path, site: str) -> sqlite3.Connection:
    """Stands in for the file until a site's first commit."""
    connection = _open(":memory:")
    begin_site(connection, folder, site)
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    if connection.in_transaction:
        yield connection
        return
    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with connection:
        yield connection
