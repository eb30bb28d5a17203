"""What a worker and the mapper say to each other: batches of observations as zstd-compressed MessagePack."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Annotated

import msgspec
import zstandard

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Observation
from pix2g_kg.schema.packing import pack, unpack

MAX_BATCH_BYTES = 128 << 20
"""Compressed or not. It holds a whole map of five million points."""
MAX_BATCH_OBSERVATIONS = 500
MEDIA_TYPE = "application/msgpack"

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_Batch = Annotated[list[Observation], msgspec.Meta(max_length=MAX_BATCH_OBSERVATIONS)]


class TooLargeError(InputError):
    def __init__(self) -> None:
        super().__init__(f"The limit for observations sent at once is {MAX_BATCH_BYTES >> 20} MB. Thin or split them.")


def encode(observation: Observation) -> tuple[bytes, int]:
    """Compressed, and its size before that."""
    if len(packed := pack(observation)) > MAX_BATCH_BYTES - (1 << 20):
        raise TooLargeError
    return zstandard.compress(packed, 1), len(packed)


def batch(encoded: Sequence[bytes]) -> bytes:
    """zstd frames may follow each other, so the header of a MessagePack array is all that has to be added."""
    return b"".join([zstandard.compress(struct.pack(">BI", 0xDD, len(encoded))), *encoded])


def decode(body: bytes | bytearray) -> list[Observation]:
    try:
        return unpack(_unzipped(body) if body.startswith(_ZSTD_MAGIC) else bytes(body), _Batch)
    except (msgspec.DecodeError, zstandard.ZstdError, UnicodeError, RecursionError, OverflowError) as error:
        raise InputError(f"The body is not a MessagePack list of observations: {str(error)[:200]}.") from error


def _unzipped(body: bytes | bytearray) -> bytes:
    blocks, size = [], 0
    with zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True) as reader:
        while block := reader.read(1 << 20):
            blocks.append(block)
            if (size := size + len(block)) > MAX_BATCH_BYTES:
                raise TooLargeError
    return b"".join(blocks)
