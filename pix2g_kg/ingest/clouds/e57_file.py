"""The container of ASTM E2807: checksummed pages that hold an XML tree and columns of bit-packed records.

The libraries for it either need a compiler on ARM or hold the whole cloud in memory.
"""

from __future__ import annotations

import struct
from collections.abc import Collection, Iterator
from typing import BinaryIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import google_crc32c
import numpy as np

_PAGE, _PAYLOAD = 1024, 1020
"""Bytes in a page, and those before its checksum. Offsets count the checksums, and lengths do not."""
_DATA_PACKET = 1
_NAMESPACE = "{http://www.astm.org/COMMIT/E57/2010-e57-v1.0}"


class E57File:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def tree(self) -> Element:
        """The standard's own tags come without their namespace."""
        signature, offset, length = struct.unpack("<8s16xQQ", self._read(0, 40))
        if signature != b"ASTM-E57":
            raise ValueError("it has no E57 header")
        root = ElementTree.fromstring(self._read(_logical(offset), length))
        for element in root.iter():
            element.tag = element.tag.removeprefix(_NAMESPACE)
        return root

    def records(self, vector: Element, names: Collection[str], most: int) -> Iterator[dict[str, np.ndarray]]:
        """Those of the named columns that a compressed vector has, in batches of at most `most` records."""
        fields = [field for field in vector.iterfind("prototype//*") if field.get("type") != "Structure"]
        columns = {index: _Column(field) for index, field in enumerate(fields) if field.tag in names}
        due, packets = int(vector.attrib["recordCount"]), self._packets(int(vector.attrib["fileOffset"]))
        while count := min(due, most):
            while not all(column.holds(count) for column in columns.values()):
                if (streams := next(packets, None)) is None:
                    raise ValueError("a station lacks some of the points that it claims")
                for index, column in columns.items():
                    column.waiting += streams[index]
            yield {fields[index].tag: column.take(count) for index, column in columns.items()}
            due -= count

    def _packets(self, section: int) -> Iterator[list[bytes]]:
        """Each data packet has the next bytes of every column."""
        length, first = struct.unpack("<8xQQ", self._read(_logical(section), 24))
        at = _logical(first)
        while at < _logical(section) + length:
            kind, last_byte = struct.unpack("<BxH", self._read(at, 4))
            if kind == _DATA_PACKET:
                packet = self._read(at, last_byte + 1)
                (count,) = struct.unpack_from("<H", packet, 4)
                sizes = struct.unpack_from(f"<{count}H", packet, 6)
                yield list(struct.unpack_from("".join(f"{size}s" for size in sizes), packet, 6 + 2 * count))
            at += last_byte + 1

    def _read(self, start: int, length: int) -> bytes:
        """`start` leaves the checksums out."""
        first, last = start // _PAYLOAD, (start + length - 1) // _PAYLOAD
        self._file.seek(first * _PAGE)
        payloads = []
        for _ in range(first, last + 1):
            payload, checksum = self._file.read(_PAYLOAD), self._file.read(_PAGE - _PAYLOAD)
            if google_crc32c.value(payload).to_bytes(4, "big") != checksum:
                raise ValueError("a page is missing or fails its checksum")
            payloads.append(payload)
        return b"".join(payloads)[start % _PAYLOAD :][:length]


def _logical(offset: int) -> int:
    return offset // _PAGE * _PAYLOAD + offset % _PAGE


def number(element: Element | None) -> float:
    """The value of a Float, Integer or ScaledInteger in the tree. An empty or absent one is 0."""
    return 0.0 if element is None else _scaled(element, np.float64((element.text or "").strip() or 0)).item()


def _scaled(field: Element, raw: np.ndarray | np.float64) -> np.ndarray:
    return np.asarray(raw * float(field.get("scale", 1)) + float(field.get("offset", 0)))


class _Column:
    """Floats are stored as they are, and integers as the fewest bits that span their range, lowest bit first."""

    def __init__(self, field: Element) -> None:
        self._field = field
        self._is_float = field.get("type") == "Float"
        self._least = int(field.get("minimum", -(2**63))) if not self._is_float else 0
        if self._is_float:
            self._bits = 32 if field.get("precision") == "single" else 64
        else:
            self._bits = (int(field.get("maximum", 2**63 - 1)) - self._least).bit_length()
        self.waiting = bytearray()
        self._bits_taken = 0
        """Of the first waiting byte."""

    def holds(self, count: int) -> bool:
        return 8 * len(self.waiting) >= self._bits_taken + count * self._bits

    def take(self, count: int) -> np.ndarray:
        if self._is_float:
            values = np.frombuffer(self.waiting, f"<f{self._bits // 8}", count).astype(np.float64)
        else:
            values = _scaled(self._field, self._integers(count) + self._least)
        used, self._bits_taken = divmod(self._bits_taken + count * self._bits, 8)
        del self.waiting[:used]
        return values

    def _integers(self, count: int) -> np.ndarray:
        # One 64-bit word starts at every byte. A value lies in the word at its first byte, and in the word after that.
        words = np.ndarray(len(self.waiting) + 9, "<u8", self.waiting + bytes(16), strides=1)
        starts = self._bits_taken + np.arange(count) * self._bits
        first_bytes, shifts = starts >> 3, (starts & 7).astype(np.uint64)
        values = words[first_bytes] >> shifts | words[first_bytes + 8] << (64 - shifts)
        return (values & np.uint64(2**self._bits - 1)).view(np.int64)
