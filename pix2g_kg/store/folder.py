"""The site folder: the current graph, the log of deltas and the mapper's state, which commit together."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Self

from pix2g_kg.schema.errors import NotFoundError, SiteError
from pix2g_kg.schema.graph import Graph, GraphDelta
from pix2g_kg.store import database, log

SITE_ID_BYTES = 4
"""Short enough to type in a uid; a thousand sites on one server collide once in 10,000 such fleets."""
_WITH_PREFIX = "FROM state WHERE key >= ?1 AND key < ?1 || char(1114111) ORDER BY key"


class NoSiteError(SiteError):
    """Nothing has been committed to the folder yet."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"there is no site in {path}. Run `pix2g build INPUT` first, or name the folder with --db.")


class SiteFolder:
    """One writer and any number of readers, in any processes. Each call sees whole commits. Safe across threads."""

    _db: Connection

    def __init__(self, path: Path, *, write: bool, fresh: bool) -> None:
        self.path = path
        self._file = path / database.FILE_NAME
        self._write = write
        self._lock = threading.RLock()
        self._unborn = False
        self._inode = 0
        with database.explained(path), ExitStack() as resources:
            if write:
                resources.enter_context(self._write_lock())
            if not self._connect():
                if not write:
                    raise NoSiteError(path)
                self._unborn = True
            elif fresh:
                self._db.close()
                self._unborn = True
            elif write and database.format_of(self._db, path) < database.FORMAT:
                from pix2g_kg.store.migration import migrate  # It loads NumPy, which a query does without.

                resources.callback(self._db.close)
                migrate(self._db)
            if self._unborn:
                self._db = database.blank(path, os.urandom(SITE_ID_BYTES).hex())
            self._drop_makeshift()
            self._resources = resources.pop_all()

    @classmethod
    def open(cls, path: Path | str, *, write: bool = False, fresh: bool = False) -> Self:
        """A new site comes to exist with its first commit. With `fresh`, that commit also drops the old one."""
        return cls(Path(path), write=write or fresh, fresh=fresh)

    def close(self) -> None:
        with self._lock:
            self._db.close()
            self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def site(self) -> str:
        return self.head()[0]

    @property
    def format(self) -> int:
        """A reader leaves an older site as it is. A writer has migrated it."""
        with self.steady() as db:
            return database.format_of(db, self.path)

    def last_seq(self) -> int:
        return self.head()[1]

    def head(self) -> tuple[str, int]:
        """The site's id and the number of its last delta."""
        with self.steady() as db:
            return db.execute("SELECT id, seq FROM site").fetchone()

    def oldest_seq(self) -> int:
        """The earliest moment that the log reaches: every delta after this one is still there."""
        with self.steady() as db:
            return db.execute("SELECT coalesce((SELECT min(seq) - 1 FROM log), seq) FROM site").fetchone()[0]

    def replaced_sites(self) -> list[str]:
        with self.steady() as db:
            return [site for (site,) in db.execute("SELECT id FROM replaced")]

    def seq_at(self, time: float) -> int:
        """The last delta up to `time`, or 0 if there was none."""
        with self.steady() as db:
            if row := db.execute(
                "SELECT seq FROM log WHERE time <= ? ORDER BY time DESC, seq DESC", (time,)
            ).fetchone():
                return row[0]
            if self.oldest_seq() == 0:
                return 0
            kept, latest = db.execute("SELECT (SELECT min(time) FROM log), time FROM site").fetchone()
            if time >= latest:
                return self.last_seq()
            raise NotFoundError(f"the log no longer reaches back to {time}. Ask for {kept or latest} or later.")

    def graph(self, at_time: float | None = None, *, at_seq: int | None = None) -> Graph:
        """The graph now, or as it was at a time, or just after a delta."""
        with self.steady() as db:
            oldest, last = self.oldest_seq(), self.last_seq()
            if at_seq is None:
                at_seq = last if at_time is None else self.seq_at(at_time)
            if not oldest <= at_seq <= last:
                raise NotFoundError(f"the log has no delta {at_seq}. Ask for one from {oldest} to {last}.")
            return log.graph(db, at_seq)

    def deltas(self, after: int, limit: int | None = None) -> list[GraphDelta]:
        """The deltas that the log still has. Those who may have fallen behind it use `follow`."""
        with self.steady() as db:
            return log.deltas(db, after, limit)

    def follow(self, site: str | None, after: int, limit: int | None = None) -> Graph | list[GraphDelta]:
        """What a copy of `site` at delta `after` lacks: the next deltas or, if the log cannot help, the whole graph."""
        with self.steady():
            own, last = self.head()
            if (site, after) == (own, last):
                return []
            return self.deltas(after, limit) if site == own and self.oldest_seq() <= after < last else self.graph()

    def state(self, key: str) -> bytes | None:
        with self.steady() as db:
            row = db.execute("SELECT value FROM state WHERE key = ?", (key,)).fetchone()
        return row and row[0]

    def state_keys(self, prefix: str) -> list[str]:
        with self.steady() as db:
            return [key for (key,) in db.execute(f"SELECT key {_WITH_PREFIX}", (prefix,))]

    def states(self, prefix: str) -> Iterator[tuple[str, bytes]]:
        """Streams the values of one moment, sorted by key, without holding up commits."""
        if not self._unborn:
            with database.explained(self.path), closing(database.connect_to_read(self._file)) as db:
                yield from db.execute(f"SELECT key, value {_WITH_PREFIX}", (prefix,))

    def commit(self, deltas: Sequence[GraphDelta], state: Mapping[str, bytes | None]) -> None:
        """All or nothing. A state of None deletes its key, and a delta that is already there is skipped."""
        if not self._write:
            raise SiteError(f"{self.path} is open for reading only")
        with self._lock, database.explained(self.path), ExitStack() as on_failure:
            db = on_failure.enter_context(closing(database.connect_to_write(self._file))) if self._unborn else self._db
            with database.transaction(db, write=True):
                if self._unborn:
                    database.begin_site(db, self.path, self.site)
                for delta in deltas:
                    log.append(db, delta)
                log.trim(db)
                db.executemany("DELETE FROM state WHERE key = ?", ((k,) for k, v in state.items() if v is None))
                db.executemany("REPLACE INTO state VALUES (?, ?)", (kv for kv in state.items() if kv[1] is not None))
            on_failure.pop_all()
            if self._unborn:
                self._db.close()
                self._db, self._unborn = db, False

    @contextmanager
    def steady(self) -> Iterator[Connection]:
        """Every read inside the block sees the same commit."""
        with self._lock, database.explained(self.path):
            outermost = not self._inode or not self._db.in_transaction
            if outermost and not (self._write or self._is_same_file()):
                stale = self._db
                if not self._connect():
                    raise NoSiteError(self.path)
                stale.close()
            try:
                with database.transaction(self._db):
                    yield self._db
            finally:
                if outermost:
                    self._drop_makeshift()

    def _drop_makeshift(self) -> None:
        if isinstance(self._db, database.Makeshift):
            self._db.close()
            self._inode = 0

    def _is_same_file(self) -> bool:
        """False once someone has deleted the folder, and perhaps built another, under a long-lived reader."""
        try:
            return self._file.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def _connect(self) -> bool:
        if not self._file.is_file():
            return False
        with ExitStack() as unless_site:
            db = unless_site.enter_context(closing(database.connect_to_read(self._file)))
            if not database.format_of(db, self.path):
                return False
            if self._write:
                db.close()
                db = database.connect_to_write(self._file)
            unless_site.pop_all()
        self._db, self._inode = db, self._file.stat().st_ino
        return True

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        import filelock  # Readers never need it, and it loads asyncio.

        made = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock_file = self.path / "write.lock"
        lock = filelock.FileLock(lock_file, blocking=False, thread_local=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise SiteError(
                f"another pix2g is writing to {self.path}. Stop it, feed it with `pix2g worker`, or give another --db."
            ) from None
        try:
            yield
        finally:
            if not self._file.exists():
                with suppress(OSError):
                    lock_file.unlink()
                    for folder in made:
                        folder.rmdir()
            lock.release()
