"""Every record that a site folder stores beside its graph, in format 2. `docs/storage.md` explains them.

The structs that the mapper works with may change freely, as long as they still pack into these: `encode` refuses a
value that does not. A new field here needs a default. Any other change needs a new format, and a migration.
"""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import zstandard
from msgspec import Struct

from pix2g_kg.schema.observations import Observation
from pix2g_kg.schema.packing import pack, unpack

Point = tuple[float, float, float]
TileKey = tuple[int, int, int]
"""Index of the floor, row and column."""


class _Record(Struct, forbid_unknown_fields=True):
    pass


class Lattice(_Record):
    """The units of the map's arrays. Lengths are metres."""

    cell: float = 0.05
    tile_cells: int = 128
    layer: float = 0.1
    layers: int = 64
    base: float = -0.85
    return_step: float = 0.001


class Whereabouts(_Record):
    time: float
    pose: np.ndarray
    uid: str = ""
    level: int | None = None


class Progress(_Record):
    map_from_input: np.ndarray | None = None
    name: str = "Site"
    crs: str = ""
    times_made_up: bool = False
    is_design: bool = False
    cursors: dict[str, int] = {}
    arrivals: int = 0
    visits: int = 0
    set_aside: dict[str, int] = {}
    counters: dict[str, int] = {}
    robots: dict[str, Whereabouts] = {}
    now: float = 0.0
    latest: float = 0.0
    effort: float = 0.0
    updates: int = 0


class InputFile(_Record):
    path: str
    mark: str
    """Its size and a digest of its start, by which it is known after a move."""


class Input(_Record):
    stream: str
    fingerprint: str = ""
    """Empty for an input from format 1, which has only the fingerprint of that format, as its `stream`."""
    finished: bool = False
    files: list[InputFile] = []


class Fix(_Record):
    arrival: int
    time: float
    position: Point


class Trail(_Record):
    last: Fix | None = None
    steady: bool = False
    doubted: list[Fix] = []


class Visit(_Record):
    number: int
    robot: str
    stream: str
    level: int | None = None
    map_from_visit: np.ndarray | None = None
    site_from_robot: tuple[float, ...] = ()
    before_jump: np.ndarray | None = None
    started: float = 0.0
    ended: bool = False
    is_unchecked: bool = False
    note: str = ""
    held: list[int] = []
    chunks: list[int] = []
    chunk_points: int = 0
    size: int = 0
    judged: tuple[int, int] = (0, 0)
    trails: dict[str, Trail] = {}
    extents: dict[str, np.ndarray] = {}
    whole_maps: dict[str, int] = {}
    paced: dict[str, tuple[float, np.ndarray]] = {}


class Floor(_Record):
    elevation: float
    corner: tuple[float, float] = (0.0, 0.0)
    heights: np.ndarray | None = None
    reach: np.ndarray | None = None


class FloorTracker(_Record):
    level: int | None = None
    floor_z: float = 0.0
    mount: float | None = None
    lowest_surface: float | None = None
    lowest_point: float | None = None
    trail: list[Point] = []


class Sensor(_Record):
    tracker: FloorTracker
    recent: list[int] = []
    visit: int = 0


class Stair(_Record):
    footprint: str
    path: np.ndarray
    width: float


class MapState(_Record):
    sensors: dict[str, Sensor] = {}
    changes: dict[TileKey, float] = {}
    unsettled: set[TileKey] = set()
    stairs: list[Stair] = []
    storeys: dict[int, float] = {}


class Sweep(_Record):
    number: int
    robot: str
    sensor: str
    time: float
    kind: Literal["spatial", "planar", "ground"]
    map_from_sensor: np.ndarray
    level: int | None = None
    height: float = 0.0
    places: tuple[tuple[int, int], ...] = ()
    is_first_view: bool = True


class Voxels(_Record):
    keys: np.ndarray
    means: np.ndarray


class PatchHead(_Record):
    number: int
    owner: str
    key: TileKey
    digest: int


class Patch(_Record):
    voxels: Voxels
    occupied: np.ndarray | None = None
    free: np.ndarray | None = None


class Tile(_Record):
    last: int
    voxels: Voxels
    weights: np.ndarray
    odds: np.ndarray


class TileView(_Record):
    occupied: np.ndarray
    free: np.ndarray
    columns: np.ndarray
    threshold: float = 0.0
    trails: np.ndarray | None = None
    floor: np.ndarray | None = None


class Node(_Record):
    label: str
    props: dict[str, Any]


class RetiredRoom(_Record):
    level: int
    node: Node


class Edge(_Record):
    start: str
    type: str
    end: str
    props: dict[str, Any] = {}


class GraphPatch(_Record):
    nodes: dict[str, Node | None] = {}
    edges: dict[tuple[str, str, str], Edge | None] = {}


class Anchor(_Record):
    name: str
    type: str
    level: int
    shape: str
    z: float
    newest: int
    area: float = 0.0


class Correction(_Record):
    id: int
    time: float
    correction: dict[str, Any]
    anchors: dict[str, Anchor] = {}
    uids: list[str] = []
    undo: GraphPatch | None = None
    in_force: bool = True
    is_overruled: bool = False
    summary: str = ""
    position: Point | None = None
    is_in_measured_graph: bool = False


class Box(_Record):
    centre: Point
    size: Point
    yaw: float


class Sighting(_Record):
    robot: str
    time: float
    label: str
    score: float
    eye: np.ndarray
    offsets: np.ndarray
    sides: np.ndarray
    bottom: float
    top: float
    floor: float
    colours: np.ndarray | None
    dense: bool
    colour_shares: np.ndarray | None = None


class Track(_Record):
    number: int
    first_seen: float
    last_seen: float
    sightings: list[Sighting]
    box: Box
    probes: np.ndarray
    votes: dict[str, float]
    hits: int = 1
    misses: int = 0
    missed_in_a_row: int = 0
    seen_through: list[float] = []
    apart: dict[int, int] = {}
    uid: str | None = None


class Scene(_Record):
    number: int
    position: Point
    robot: str
    first_seen: float
    last_seen: float
    tracks: list[int] = []
    place_sums: dict[str, float] = {}
    classified: int = 0
    uid: str | None = None


class Camera(_Record):
    pose: np.ndarray | None
    time: float
    floor_z: float
    floor_seen_from: Point
    uprightness: list[float]
    frames: int
    reading: int
    ever_lifted: bool
    unlifted: int


class Departed(_Record):
    uid: str
    label: str
    position: Point
    first_seen: float
    last_seen: float
    colours: np.ndarray | None


class Ended(_Record):
    node: Departed
    heir: int | None


class Spot(_Record):
    position: Point
    time: float
    confirmed: bool = False


class People(_Record):
    seen: list[Spot] = []
    changed: list[Spot] = []


class Look(_Record):
    track: int
    name: str
    """Its own key, which holds the uid of its object, or the number of a track that has none yet."""
    model: str
    embedding: np.ndarray
    """float16: the mean over the object's photographs, weighted by their qualities."""
    weight: float
    """The sum of those qualities."""
    quality: float
    photo: int
    """The quality and the number of the best photograph."""


class Contents(_Record):
    count: int = 0
    cameras: dict[str, Camera] = {}
    unpublished_tracks: set[int] = set()
    unpublished_scenes: set[int] = set()
    ended: list[Ended] = []
    departed: list[Departed] = []
    people: People | None = None
    classes: list[str] = []
    """The types of object that detectors are known to have looked for."""


RECORDS: dict[str, Any] = {
    "lattice": Lattice,
    "settings": dict[str, Any],
    "mapper": Progress,
    "inputs": list[Input],
    "visit/": Visit,
    "held/": Observation,
    "map/count": int,
    "map/floors": list[Floor],
    "map/state": MapState,
    "map/sweep/": Sweep,
    "map/patch/": PatchHead,
    "map/body/": Patch,
    "map/tile/": Tile,
    "map/view/": TileView,
    "rooms/frontier/": str,
    "rooms/retired": list[RetiredRoom],
    "corrections/count": int,
    "corrections/record/": Correction,
    "contents/head": Contents,
    "contents/track/": Track,
    "contents/scene/": Scene,
    "contents/look/": Look,
    "photo/": bytes,
}
"""By key, or by the start of a key. The body of a sweep is no `Patch`, but the bare array of its returns."""


def record_type(key: str) -> Any:
    return next(kind for start, kind in RECORDS.items() if key.startswith(start))


def encode(key: str, value: object) -> bytes:
    """Raises `msgspec.ValidationError` if the value has a field that its record lacks, or lacks one that it needs."""
    packed = pack(value)
    if not isinstance(value, np.ndarray):
        unpack(packed, record_type(key))
    return zstandard.compress(packed, level=1)


def decode(data: bytes, kind: Any) -> Any:
    """`kind` is the record, or a working struct with fields of the same names."""
    return unpack(zstandard.decompress(data), kind)


def look_name(uid: str) -> str:
    return f"contents/look/{uid}"


def photo_name(number: int) -> str:
    return f"photo/{number}"


def frontier_name(room: str) -> str:
    return f"rooms/frontier/{room}"
