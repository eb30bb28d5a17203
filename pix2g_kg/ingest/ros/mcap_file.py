"""Every sound message of an MCAP file, also one whose recorder was killed or that has a damaged chunk."""

from __future__ import annotations

import heapq
import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from mcap.data_stream import ReadDataStream
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from pix2g_kg.ingest.ros.messages import Topic
from pix2g_kg.schema.errors import InputError

MAGIC = b"\x89MCAP0\r\n"
MAX_CHUNK_BYTES = 1 << 30
_RECORD_PREFIX_BYTES = 9
"""An opcode and a length."""


class McapFile:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file
        self._schemas: dict[int, Schema] = {}
        self._topics: dict[int, Topic] = {}
        self._chunks: list[ChunkIndex] = []
        self.losses: list[str] = []
        self.counts: Counter[Topic] = Counter()
        summary = None
        file.seek(0)
        with suppress(Exception):  # The library raises whatever the bytes lead to. The file is then read in order.
            summary = SeekingReader(file, record_size_limit=MAX_CHUNK_BYTES).get_summary()
        if summary and summary.statistics and summary.channels and summary.schemas:
            self._schemas = summary.schemas
            self._chunks = sorted(summary.chunk_indexes, key=lambda chunk: chunk.message_start_time)
            for number, channel in summary.channels.items():
                self.counts[self._add(channel)] += summary.statistics.channel_message_counts.get(number, 0)
        if any(chunk.uncompressed_size > MAX_CHUNK_BYTES for chunk in self._chunks):
            raise InputError(f"{path} claims a chunk of over 1 GB. Write it again with `mcap compress`.")
        if not self.counts.total():
            self.counts = Counter(self._topics[message.channel_id] for message in self._in_file_order())

    def messages(self, wanted: Collection[Topic]) -> Iterator[tuple[Topic, int, bytes]]:
        channels = {number for number, topic in self._topics.items() if topic in wanted}
        for message in self._by_index(channels) if self._chunks else self._in_file_order():
            if message.channel_id in channels:
                yield self._topics[message.channel_id], message.log_time, message.data

    def _add(self, channel: Channel) -> Topic:
        schema = self._schemas.get(channel.schema_id)
        name, definition = (schema.name, schema.data.decode(errors="replace")) if schema else ("", "")
        return self._topics.setdefault(channel.id, Topic(channel.topic, name, channel.message_encoding, definition))

    def _by_index(self, channels: set[int]) -> Iterator[Message]:
        """In order of time, although chunks may overlap."""
        waiting: list[tuple[int, int, Message]] = []
        arrivals = itertools.count()
        for index in self._chunks:
            if index.message_index_offsets and channels.isdisjoint(index.message_index_offsets):
                continue
            while waiting and waiting[0][0] <= index.message_start_time:
                yield heapq.heappop(waiting)[2]
            for record in self._unpacked(index):
                if isinstance(record, Message) and record.channel_id in channels:
                    heapq.heappush(waiting, (record.log_time, next(arrivals), record))
        yield from (message for *_, message in sorted(waiting))

    def _in_file_order(self) -> Iterator[Message]:
        self._file.seek(0)
        try:
            for outer in StreamReader(self._file, emit_chunks=True, record_size_limit=MAX_CHUNK_BYTES).records:
                for record in self._unpacked(outer) if isinstance(outer, Chunk) else [outer]:
                    if isinstance(record, Schema):
                        self._schemas[record.id] = record
                    elif isinstance(record, Channel):
                        self._add(record)
                    elif isinstance(record, Message) and record.channel_id in self._topics:
                        yield record
        except Exception:
            self._lose("is cut off, as when a recorder is killed. The messages before the cut are used.")

    def _unpacked(self, chunk: Chunk | ChunkIndex) -> list[McapRecord]:
        try:
            if isinstance(chunk, ChunkIndex):
                self._file.seek(chunk.chunk_start_offset + _RECORD_PREFIX_BYTES)
            stored = Chunk.read(ReadDataStream(self._file)) if isinstance(chunk, ChunkIndex) else chunk
            if stored.uncompressed_size > MAX_CHUNK_BYTES:
                raise ValueError(stored.uncompressed_size)
            return breakup_chunk(stored, validate_crc=True)
        except Exception:
            start, end = chunk.message_start_time / 1e9, chunk.message_end_time / 1e9
            self._lose(f"has a damaged chunk. Its messages, from {start:.1f} to {end:.1f} s, are left out.")
            return []

    def _lose(self, what: str) -> None:
        if (sentence := f"{self._path} {what}") not in self.losses:
            self.losses.append(sentence)
