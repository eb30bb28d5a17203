"""Stable IFC GlobalIds. With them an export updates the design or an earlier export, and RDF can be joined to IFC."""

from __future__ import annotations

import base64
import hashlib
import re
import string

from pix2g_kg.exporters.shapes import in_order
from pix2g_kg.schema.graph import Graph

WITHOUT_GLOBAL_ID = ("Scene", "Robot")
"""The labels that have no counterpart in IFC."""
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_IFC_DIGITS = bytes.maketrans(f"{_LETTERS}{string.digits}+/".encode(), f"{string.digits}{_LETTERS}_$".encode())
_WELL_FORMED = re.compile(r"[0-3][0-9A-Za-z_$]{21}")


def global_ids(graph: Graph) -> dict[str, str]:
    """By uid. Where one element of a design became several nodes, as a bent wall does, the first keeps its id."""
    owners: dict[str, str] = {}
    for node in in_order(graph.nodes.values()):
        designed = node.props.get("design_id") or ""
        is_usable = _WELL_FORMED.fullmatch(designed) and designed not in owners
        owners[designed if is_usable else global_id(node.uid)] = node.uid
    return {uid: own for own, uid in owners.items()}


def global_id(key: str) -> str:
    """A name-based UUID in IFC's 22 characters. `key` is a uid, with a suffix for what belongs to that node."""
    uuid = bytearray(hashlib.sha1(b"pix2g:" + key.encode(), usedforsecurity=False).digest()[:16])
    uuid[6] = uuid[6] & 0x0F | 0x50  # Version 5 of RFC 4122,
    uuid[8] = uuid[8] & 0x3F | 0x80  # and its variant.
    # IFC uses base 64 with its own digits, padded at the front. Two more bytes make whole groups of three.
    return base64.b64encode(b"\0\0" + uuid)[2:].translate(_IFC_DIGITS).decode()
