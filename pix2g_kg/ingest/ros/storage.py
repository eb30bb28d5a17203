"""The three containers that ROS records to, behind one way of reading them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from pix2g_kg.ingest.ros.messages import Topic
from pix2g_kg.schema.errors import InputError

MAX_CHUNK_BYTES = 1 << 30
_MCAP_MAGIC = b"\x89MCAP0\r\n"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

Record = tuple[Topic, float, bytes]
"""With the time in seconds at which it was recorded."""


@dataclass(frozen=True)
class Storage:
    counts: Counter[Topic]
    records: Callable[[Collection[Topic]], Iterator[Record]]
    """Those of some topics, in the order of recording."""


class _UriSafePath(type(Path())):  # type: ignore[misc]
    """`rosbags` formats the path into an SQLite URI, where # and ? would end it."""

    def __format__(self, spec: str) -> str:
        return str(self).translate({ord(mark): f"%{ord(mark):X}" for mark in "%#?"})


@contextmanager
def open_storage(path: Path) -> Iterator[Storage]:
    """`path` is one file, or a ROS 2 bag's folder with its metadata.yaml."""
    start = b""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(len(_MCAP_MAGIC))
            if start == _MCAP_MAGIC:
                yield _mcap(path, file)
                return
    if start.startswith(b"#ROSBAG"):
        from rosbags import rosbag1

        try:
            with rosbag1.Reader(path) as reader:
                yield _rosbag(reader, "ros1")
        except rosbag1.ReaderError as error:
            raise InputError(f"{path} is damaged or cut off ({error}). Repair it with `rosbag reindex`.") from error
    else:
        from rosbags import rosbag2

        with rosbag2.Reader(_UriSafePath(path)) as reader2:
            yield _rosbag(reader2, "cdr")


def _record(topic: Topic, nanoseconds: int, data: bytes) -> Record:
    """rosbag2 can compress each message, and says so only in metadata.yaml. No CDR message starts as zstd does."""
    if topic.encoding == "cdr" and data[:4] == _ZSTD_MAGIC:
        if zstandard.frame_content_size(data) > MAX_CHUNK_BYTES:
            raise InputError(f"A message on {topic.name} claims over 1 GB. Record the bag again.")
        data = zstandard.decompress(data, MAX_CHUNK_BYTES)
    return topic, nanoseconds / 1e9, data


def _rosbag(reader: Any, encoding: str) -> Storage:
    topics = {each.id: Topic(each.topic, each.msgtype, encoding, each.msgdef.data) for each in reader.connections}
    counts: Counter[Topic] = Counter()
    for connection in reader.connections:
        counts[topics[connection.id]] += connection.msgcount

    def records(wanted: Collection[Topic]) -> Iterator[Record]:
        if connections := [each for each in reader.connections if topics[each.id] in wanted]:
            for connection, nanoseconds, data in reader.messages(connections):
                yield _record(topics[connection.id], nanoseconds, data)

    return Storage(counts, records)


def _mcap(path: Path, file: Any) -> Storage:
    from mcap.reader import NonSeekingReader, SeekingReader

    file.seek(-len(_MCAP_MAGIC), 2)
    if file.read() != _MCAP_MAGIC:
        raise InputError(f"{path} is cut off, as when a recorder is killed. Repair it with `mcap recover`.")
    file.seek(0)
    indexed = SeekingReader(file, validate_crcs=True, record_size_limit=MAX_CHUNK_BYTES)
    summary = indexed.get_summary()
    if summary and any(chunk.uncompressed_size > MAX_CHUNK_BYTES for chunk in summary.chunk_indexes):
        raise InputError(f"{path} claims a chunk of over 1 GB. Write it again with `mcap compress`.")
    topics: dict[int, Topic] = {}

    def topic_of(schema: Any, channel: Any) -> Topic:
        if channel.id not in topics:
            name, definition = (schema.name, schema.data.decode(errors="replace")) if schema else ("", "")
            topics[channel.id] = Topic(channel.topic, name, channel.message_encoding, definition)
        return topics[channel.id]

    def messages(names: set[str] | None) -> Iterator[Any]:
        if summary and summary.chunk_indexes and summary.channels:
            return indexed.iter_messages(names)
        # Without an index, the library would sort by holding the whole file in memory.
        file.seek(0)
        return NonSeekingReader(file, record_size_limit=MAX_CHUNK_BYTES).iter_messages(names, log_time_order=False)

    def records(wanted: Collection[Topic]) -> Iterator[Record]:
        for schema, channel, message in messages({topic.name for topic in wanted}) if wanted else ():
            if (topic := topic_of(schema, channel)) in wanted:
                yield _record(topic, message.log_time, message.data)

    counts: Counter[Topic] = Counter()
    if summary and summary.statistics and summary.channels and summary.schemas:
        for number, channel in summary.channels.items():
            topic = topic_of(summary.schemas.get(channel.schema_id), channel)
            counts[topic] += summary.statistics.channel_message_counts.get(number, 0)
    if not counts.total():
        counts = Counter(topic_of(schema, channel) for schema, channel, _ in messages(None))
    return Storage(counts, records)
