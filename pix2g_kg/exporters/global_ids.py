"""IFC GlobalIds that follow from uids, so that a second export updates the first and RDF joins with IFC."""

from __future__ import annotations

import base64
import hashlib
import string

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_IFC_DIGITS = bytes.maketrans(f"{_LETTERS}{string.digits}+/".encode(), f"{string.digits}{_LETTERS}_$".encode())


def global_id(key: str) -> str:
    """A name-based UUID in IFC's 22 characters. `key` is a uid, with a suffix for what belongs to that node."""
    uuid = bytearray(hashlib.sha1(b"pix2g:" + key.encode(), usedforsecurity=False).digest()[:16])
    uuid[6], uuid[8] = uuid[6] & 0x0F | 0x50, uuid[8] & 0x3F | 0x80
    return base64.b64encode(b"\0\0" + uuid)[2:].translate(_IFC_DIGITS).decode()
