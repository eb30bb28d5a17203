"""Typed values, arrays included, to MessagePack and back: for the site folder, the spool and the wire."""

from __future__ import annotations

from typing import Any

import msgspec
import numpy as np


def _pack_array(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    raise NotImplementedError(type(value))


def _unpack_array(kind: type, value: Any) -> np.ndarray:
    if kind is not np.ndarray:
        raise NotImplementedError(kind)
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape).copy()


def pack(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack(data: bytes, kind: Any) -> Any:
    """Raises `msgspec.DecodeError` unless `data` holds a value of type `kind`."""
    return msgspec.msgpack.decode(data, type=kind, dec_hook=_unpack_array)
