"""What a reader hands to `open_source`, and the limits and checks that all readers share."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Literal, TypeVar

import numpy as np

from pix2g_kg.ingest.clouds.sky import without_sky
from pix2g_kg.schema.errors import InputError, Pix2gError
from pix2g_kg.schema.observations import Cloud, Observation
from pix2g_kg.schema.validation import MAX_COORDINATE_M

log = logging.getLogger(__name__)

Kind = Literal["map", "recording", "live"]
_Part = TypeVar("_Part")

CHUNK_POINTS = 1_000_000
MAX_POINTS = 500_000_000
"""Twenty times a campus of ten buildings."""
MAX_UNCHUNKED_POINTS = 100_000_000
"""For encodings that can only be decoded whole, which takes about 4 GB at this size."""
NEEDLE = 0.01
"""Width over height. A building in degrees is far thinner than this, and one in any unit of length far wider."""


@dataclass(frozen=True)
class Reading:
    kind: Kind
    read: Callable[[], Iterable[Observation]]
    """Starts from the beginning at each call. Robot, stream and seq are filled in by the `Source`."""
    count: int | None = None
    files: Sequence[Path] = ()
    """Everything that is read, where that is more than the path that was opened."""
    find_level: Callable[[], np.ndarray | None] | None = None
    """Gives `Source.map_from_input`, for a recording whose frame need not be z-up."""
    stop: Event | None = None
    """Set to end a live reading."""
    link_fault: Callable[[], str | None] = lambda: None
    """Why the link to a live source is down just now."""
    side_files: Sequence[Path] = ()
    """Poses, times and calibration. One digit changed in these makes another input, however large the rest is."""


class DamageError(InputError):
    """One file or message cannot be read, which says nothing about the others."""


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Names the input in whatever a format's library raises. Few of them document what that may be."""
    try:
        yield
    except Pix2gError:
        raise
    except MemoryError as error:
        raise InputError(f"There is not enough memory to read {name}. Thin it or split it.") from error
    except BaseException as error:
        if isinstance(error, OSError) and error.strerror:  # Decoders raise it too, without one.
            raise InputError(f"Cannot read {name}: {error.strerror}. Check the file and its permissions.") from error
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # That is Rust's.
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise DamageError(f"{name} is damaged or cut off ({cause}). Copy or export it again.") from error


class Losses:
    """Lets a reader go on past damaged files or messages, and tells the user what it left out."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    @contextmanager
    def spared(self, group: str, name: object) -> Iterator[None]:
        """Ends the block if `name` is damaged. The first loss of a group, such as "messages on /scan", is explained."""
        try:
            with blaming(name):
                yield
        except DamageError as error:
            if not self.counts[group]:
                log.warning("%s Going on without it.", error)
            self.counts[group] += 1

    def report(self) -> None:
        for group, count in self.counts.items():
            log.warning("Left out %d damaged %s.", count, group)


def sound_ones(files: Sequence[Path], read: Callable[[int], _Part]) -> Iterator[tuple[int, _Part]]:
    """Each file's index and what `read` makes of it. A few damaged files are left out, and many are refused."""
    losses = Losses()
    for index, file in enumerate(files):
        with losses.spared(f"files in {files[0].parent}", file):
            yield index, read(index)
        if 2 * losses.counts.total() > len(files):
            raise InputError(
                f"Most files in {file.parent} are damaged, such as {file.name}. Copy or export them again."
            )
    losses.report()


def check_claim(path: Path, points: int, limit: int = MAX_POINTS) -> None:
    if points <= 0:
        raise DamageError(f"{path} holds no points. Check the export that wrote it.")
    if points > limit:
        raise InputError(f"{path} claims {points:,} points, and the limit is {limit:,}. Thin it to 2 cm or split it.")


def check_length(path: Path, needed: int) -> None:
    if (size := path.stat().st_size) < needed:
        raise DamageError(f"{path} is cut off: it has {size:,} bytes of at least {needed:,}. Copy or export it again.")


def check_not_degrees(path: Path, points: np.ndarray, *, declared: bool = False) -> None:
    """The coordinates have the last word, as writers leave the system out or put in WGS 84 by default."""
    *widths, height = np.ptp(points, axis=0)
    on_the_globe = abs(points[:, :2]).max() <= 360
    if on_the_globe and (declared or max(widths) < NEEDLE * height):
        raise InputError(f"{path} is in degrees of latitude and longitude. Project it first, to UTM for example.")


def returns_only(points: np.ndarray, limit: float = MAX_COORDINATE_M) -> np.ndarray:
    """Drops what drivers write for a beam that hit nothing: NaN, infinity, the largest float and (0, 0, 0)."""
    with np.errstate(over="ignore", invalid="ignore"):
        reach = np.abs(points) @ np.ones(3, points.dtype)
        keep = (reach > 0) & (reach < limit)
    return points if keep.all() else points.compress(keep, axis=0)


def cloud_reading(
    path: Path, chunks: Callable[[], Iterable[np.ndarray]], claimed: int | None, crs: str = ""
) -> Reading:
    """A cloud file, given its (n, 3) chunks and the number of points that its header claims."""

    def returns() -> Iterator[np.ndarray]:
        found = kept = 0
        for chunk in chunks():
            found += len(chunk)
            points = returns_only(np.asarray(chunk, np.float64))
            if not kept and len(points) >= 100:
                check_not_degrees(path, points[:: len(points) // 1000 + 1])
            kept += len(points)
            yield points
        if claimed and found < claimed:
            raise DamageError(f"{path} is cut off: it holds {found:,} of {claimed:,} points. Copy or export it again.")
        check_claim(path, kept)

    def read() -> Iterator[Cloud]:
        scene = without_sky(path, returns())
        return (Cloud(points=points, crs=crs, time_made_up=True) for points in scene if len(points))

    return Reading("map", read, -(-claimed // CHUNK_POINTS) if claimed else None)


def record_chunks(path: Path, offset: int, record: np.dtype, count: int) -> Iterator[np.ndarray]:
    """The x, y and z of `count` fixed-size binary records."""
    with path.open("rb") as file:
        file.seek(offset)
        for start in range(0, count, CHUNK_POINTS):
            records = np.fromfile(file, record, min(CHUNK_POINTS, count - start))
            yield np.stack([records[axis] for axis in "xyz"], axis=1, dtype=np.float64)
