"""The three containers that ROS records to, behind one way of reading them. A bag's metadata.yaml is not needed."""

from __future__ import annotations

import shutil
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from pix2g_kg.ingest.reading import DamageError
from pix2g_kg.ingest.ros.mcap_file import MAGIC, MAX_CHUNK_BYTES, McapFile
from pix2g_kg.ingest.ros.messages import Topic
from pix2g_kg.schema.errors import InputError

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

Record = tuple[Topic, float, bytes]
"""With the time in seconds at which it was recorded."""


@dataclass(frozen=True)
class Storage:
    counts: Counter[Topic]
    messages: Callable[[Collection[Topic]], Iterator[tuple[Topic, int, bytes]]]
    """As they are stored, with times in nanoseconds."""
    losses: list[str] = field(default_factory=list)
    """Sentences on the parts of the file that could not be read, so far."""

    def records(self, wanted: Collection[Topic]) -> Iterator[Record]:
        """Those of some topics, in the order of recording."""
        for topic, nanoseconds, data in self.messages(wanted) if wanted else ():
            # rosbag2 can compress each message. No CDR message starts as zstd does.
            if topic.encoding == "cdr" and data[:4] == _ZSTD_MAGIC:
                with suppress(zstandard.ZstdError):  # Then decoding fails, and counts the message as damaged.
                    if zstandard.frame_content_size(data) > MAX_CHUNK_BYTES:
                        raise InputError(f"A message on {topic.name} claims over 1 GB. Record the bag again.")
                    data = zstandard.decompress(data, MAX_CHUNK_BYTES)
            yield topic, nanoseconds / 1e9, data


@contextmanager
def open_storage(path: Path) -> Iterator[Storage]:
    with ExitStack() as stack:
        plain = _plain_copy(path, stack)
        file = stack.enter_context(plain.open("rb"))
        start = file.read(len(MAGIC))
        if start == MAGIC:
            mcap = McapFile(path, file)
            storage = Storage(mcap.counts, mcap.messages, mcap.losses)
        elif start.startswith(b"#ROSBAG"):
            storage = _rosbag(plain, stack)
        else:
            # The user's file is never written to. In a copy, SQLite may apply the log.
            address = plain.resolve().as_uri() + ("?immutable=1" if plain == path else "")
            database = sqlite3.connect(address, uri=True, check_same_thread=False)
            storage = _sqlite(path, stack.enter_context(closing(database)))
        if storage.losses and not storage.counts.total():
            raise DamageError(f"{path} is damaged or cut off before its first message. Copy it again.")
        yield storage


def _plain_copy(path: Path, stack: ExitStack) -> Path:
    """The file itself, unless it is compressed or a killed recorder left messages in SQLite's log beside it."""
    sqlite_log = path.with_name(f"{path.name}-wal")
    is_packed = path.suffix.lower() == ".zstd"
    if not is_packed and not (sqlite_log.is_file() and sqlite_log.stat().st_size):
        return path
    copy = Path(stack.enter_context(TemporaryDirectory()), "bag")
    if is_packed:
        with zstandard.open(path) as packed, copy.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    else:
        shutil.copyfile(path, copy)
        shutil.copyfile(sqlite_log, f"{copy}-wal")
    return copy


def _rosbag(path: Path, stack: ExitStack) -> Storage:
    from rosbags import rosbag1

    try:
        reader = stack.enter_context(rosbag1.Reader(path))
    except rosbag1.ReaderError as error:
        raise DamageError(f"{path} is damaged or cut off ({error}). Repair it with `rosbag reindex`.") from error
    topics = {each.id: Topic(each.topic, each.msgtype, "ros1", each.msgdef.data) for each in reader.connections}
    counts: Counter[Topic] = Counter()
    for connection in reader.connections:
        counts[topics[connection.id]] += connection.msgcount

    def messages(wanted: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        if connections := [each for each in reader.connections if topics[each.id] in wanted]:
            for connection, nanoseconds, data in reader.messages(connections):
                yield topics[connection.id], nanoseconds, data

    return Storage(counts, messages)


def _sqlite(path: Path, database: sqlite3.Connection) -> Storage:
    database.execute("PRAGMA writable_schema = ON")  # Otherwise SQLite reads nothing of a file that is cut off.
    definitions = {}
    with suppress(sqlite3.OperationalError):  # Humble and earlier have no such table.
        definitions = dict(database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions"))
    topics = {
        number: Topic(name, kind, encoding, definitions.get(kind) or "")
        for number, name, kind, encoding in database.execute("SELECT id, name, type, serialization_format FROM topics")
    }
    losses: list[str] = []

    def rows(query: str) -> Iterator[tuple]:
        try:
            yield from database.execute(query)
        except sqlite3.DatabaseError as error:
            losses[:] = [f"{path} is damaged or cut off ({error}). Messages past the damage are left out."]

    counts = Counter(topics[number] for (number,) in rows("SELECT topic_id FROM messages") if number in topics)
    order = "id" if losses else "timestamp"  # The index of times may be among what is lost.

    def messages(wanted: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        numbers = ", ".join(f"{number:d}" for number, topic in topics.items() if topic in wanted)
        query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({numbers}) ORDER BY {order}"
        return ((topics[number], nanoseconds, data) for number, nanoseconds, data in rows(query))

    return Storage(counts, messages, losses)
