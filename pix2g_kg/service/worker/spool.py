"""Observations on the robot's disk, in the order of sending, until the mapper acknowledges them."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pix2g_kg.schema.errors import InputError

BATCH_BYTES = 4 << 20
"""Before compression. Small enough to get through poor Wi-Fi between two drop-outs."""
BATCH_OBSERVATIONS = 50

_SET_UP = """
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 8388608;
CREATE TABLE IF NOT EXISTS waiting (
    id INTEGER PRIMARY KEY AUTOINCREMENT, stream TEXT, seq INTEGER, plain_size INTEGER, data BLOB
);
CREATE UNIQUE INDEX IF NOT EXISTS by_stream ON waiting (stream, seq);
"""


class Spool:
    """Safe to use from several threads, and by one process at a time."""

    def __init__(self, folder: Path, limit: int) -> None:
        self.folder, self._limit = folder, limit
        self._turn = threading.Lock()
        self._owner = FileLock(folder / "lock", thread_local=False)
        with self._access():
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._owner.acquire(timeout=0)
            self._db = sqlite3.connect(folder / "spool.sqlite", isolation_level=None, check_same_thread=False)
            self._db.executescript(_SET_UP)
            self.count, self._bytes = self._db.execute("SELECT count(*), total(length(data)) FROM waiting").fetchone()
            self._last: dict[str, int] = dict(self._db.execute("SELECT stream, max(seq) FROM waiting GROUP BY stream"))

    def add(self, stream: str, seq: int, data: bytes, plain_size: int, *, past_limit: bool = False) -> bool:
        """False if there is no room."""
        with self._access():
            if self.count and self._bytes + len(data) > self._limit and not past_limit:
                return False
            row = (stream, seq, plain_size, data)
            if self._db.execute("INSERT OR IGNORE INTO waiting VALUES (NULL, ?, ?, ?, ?)", row).rowcount:
                self.count, self._bytes = self.count + 1, self._bytes + len(data)
                self._last[stream] = max(seq, self._last.get(stream, 0))
            return True

    def after(self, position: int) -> tuple[list[bytes], int]:
        """The next batch, and the position that follows it. The first position is 0."""
        found: list[bytes] = []
        size = 0
        with self._access():
            query = "SELECT id, plain_size FROM waiting WHERE id > ? ORDER BY id LIMIT ?"
            for row, plain_size in self._db.execute(query, (position, BATCH_OBSERVATIONS)).fetchall():
                if (size := size + plain_size) > BATCH_BYTES and found:
                    break
                found += self._db.execute("SELECT data FROM waiting WHERE id = ?", (position := row,)).fetchone()
        return found, position

    def release(self, acknowledged: Mapping[str, int]) -> None:
        with self._access():
            for stream, seq in acknowledged.items():
                covered = "FROM waiting WHERE stream = ? AND seq <= ?"
                count, size = self._db.execute(
                    f"SELECT count(*), total(length(data)) {covered}", (stream, seq)
                ).fetchone()
                if count:
                    self._db.execute(f"DELETE {covered}", (stream, seq))
                    self.count, self._bytes = self.count - count, self._bytes - size
                if seq >= self._last.get(stream, 0):
                    self._last.pop(stream, None)

    def last_seqs(self) -> dict[str, int]:
        """For each stream that has something here."""
        with self._turn:
            return dict(self._last)

    def close(self) -> None:
        with self._access():
            self._db.close()
            self._owner.release()

    @contextmanager
    def _access(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            except Timeout as error:
                raise InputError(f"Another worker uses {self.folder}. Give each its own --robot or --spool.") from error
            except (OSError, sqlite3.Error) as error:
                raise InputError(
                    f"Cannot use the spool {self.folder}: {error}. Free some disk, or give another --spool."
                ) from error
