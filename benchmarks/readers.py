"""Each reader at a usual size and at ten times that, in CPU time, beside one plain read of the same bytes."""

from __future__ import annotations

import tempfile
import time
import tracemalloc
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import laspy
import numpy as np
import plyfile
import pye57
from msgspec.structs import replace
from PIL import Image
from pypcd4 import Encoding, PointCloud
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from benchmarks.measure import print_table
from pix2g_kg.ingest.ros.messages import standard_types
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.observations import Observation, Scan
from pix2g_kg.service.worker import wire
from pix2g_kg.service.worker.compact import Pacer, compact
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.recording import messages_of, write_mcap

POINTS = 200_000
SECONDS = 3
"""Of a VLP-16 at 10 Hz with detections at 15 Hz."""


@cache
def lap() -> list[Observation]:
    return list(walk(make_office(7, storeys=1), 7, scan_rate=10, frame_rate=15, duration=SECONDS))


def mission(times: int) -> list[Observation]:
    return [replace(each, time=each.time + SECONDS * number) for number in range(times) for each in lap()]


def cloud(times: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(1, 40, (POINTS * times, 3)).round(3)


def pcd(encoding: Encoding, path: Path, times: int) -> None:
    PointCloud.from_xyz_points(cloud(times)).save(path, encoding)


def ply(path: Path, times: int) -> None:
    vertices = np.rec.fromarrays(cloud(times).T, names="x,y,z")
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")]).write(path)


def las(path: Path, times: int) -> None:
    data = laspy.create(point_format=0)
    data.x, data.y, data.z = cloud(times).T
    data.write(path)


def e57(path: Path, times: int) -> None:
    with pye57.E57(str(path), "w") as file:
        columns = zip("XYZ", cloud(times).T.copy(), strict=True)
        file.write_scan_raw({f"cartesian{axis}": column for axis, column in columns})


def xyz(path: Path, times: int) -> None:
    np.savetxt(path, cloud(1), "%.3f")
    path.write_bytes(path.read_bytes() * times)


def octomap(path: Path, times: int) -> None:
    """Cubes of 32 voxels a side, half of each occupied and half free."""

    def node(depth: int, cubes: int) -> bytes:
        if depth >= 11:
            return b"\x99\x66" if depth == 15 else b"\xff\xff" + node(depth + 1, 1) * 8
        room = 8 ** (10 - depth)
        shares = [min(room, cubes - start) for start in range(0, cubes, room)]
        return (4 ** len(shares) - 1).to_bytes(2, "little") + b"".join(node(depth + 1, share) for share in shares)

    path.write_bytes(b"# Octomap OcTree binary file\nres 0.05\ndata\n" + node(0, 12 * times))


def ros_map(path: Path, times: int) -> None:
    pixels = np.random.default_rng(0).choice(np.array([0, 205, 254], np.uint8), (1000 * times, 1000))
    Image.fromarray(pixels).save(path.with_suffix(".pgm"))
    path.write_text(f"image: {path.stem}.pgm\nresolution: 0.05\n")


def carmen(path: Path, times: int) -> None:
    ranges = " ".join(f"{reach:.2f}" for reach in np.linspace(1, 9, 360))
    path.write_text("".join(f"FLASER 360 {ranges} {n} 0 0 0 0 0 {n} host {n}\n" for n in range(500 * times)))


def bag(path: Path, times: int) -> None:
    types, connections = standard_types(), {}
    described = get_typestore(Stores.ROS1_NOETIC) if (old := path.suffix == ".bag") else types
    described.register({name: types.fielddefs[name] for name in types.fielddefs.keys() - described.fielddefs.keys()})
    with rosbag1.Writer(path) if old else rosbag2.Writer(path, version=8) as writer:
        for topic, when, message in (each for observation in mission(times) for each in messages_of(observation)):
            name = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, name, typestore=described)
            data = types.serialize_cdr(message, name)
            writer.write(connections[topic], round(when * 1e9), types.cdr_to_ros1(data, name) if old else data)


def scan_folder(path: Path, times: int) -> None:
    path.mkdir()
    scans = [each for each in mission(times) if isinstance(each, Scan)]
    for number, scan in enumerate(scans):
        PointCloud.from_xyz_points(scan.points).save(path / f"{number}.pcd", Encoding.BINARY)
    np.savetxt(path / "poses.txt", [scan.map_from_sensor[:3].ravel() for scan in scans])


INPUTS: dict[str, Callable[[Path, int], None]] = {
    "map.yaml": ros_map,
    "binary.pcd": partial(pcd, Encoding.BINARY),
    "compressed.pcd": partial(pcd, Encoding.BINARY_COMPRESSED),
    "cloud.ply": ply,
    "cloud.las": las,
    "cloud.laz": las,
    "cloud.e57": e57,
    "cloud.xyz": xyz,
    "tree.bt": octomap,
    "laser.log": carmen,
    "vlp16.mcap": lambda path, times: write_mcap(path, mission(times)),
    "vlp16.bag": bag,
    "vlp16-db3": bag,
    "vlp16-pcds": scan_folder,
}


def cpu_seconds(job: Callable[[], object]) -> float:
    """The best of three, so the first import is not counted."""
    spent = []
    for _ in range(3):
        start = time.process_time()
        job()
        spent.append(time.process_time() - start)
    return min(spent)


def read(path: Path) -> None:
    deque(open_source(path).observations(), maxlen=0)


def row(name: str) -> list[object]:
    spent = []
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            INPUTS[name](path := Path(folder, name), times)
            spent.append(cpu_seconds(partial(read, path)))
            if times == 10:
                files = [file for file in Path(folder).rglob("*") if file.is_file()]
                size = sum(file.stat().st_size for file in files)
                plain = cpu_seconds(lambda files=files: [len(file.read_bytes()) for file in files])
                tracemalloc.start()
                read(path)
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
    real_time = round(10 * SECONDS / spent[1]) if name.startswith("vlp16") else ""
    return [name, size / 1e6, *spent, spent[1] / spent[0], plain, round(peak / 1e6), real_time]


def worker_traffic() -> None:
    observations, pacer, start = lap(), Pacer(), time.process_time()
    sent = sum(len(wire.encode(compact(each))[0]) for each in observations if pacer.keeps(each))
    core = 100 * (time.process_time() - start) / SECONDS
    raw = sum(each.points.nbytes for each in observations if isinstance(each, Scan))
    header = ("Worker", "Raw x, y, z, kB/s", "Sent, kB/s", "% of a core")
    print_table(header, [("VLP-16 and detections", round(raw / SECONDS / 1e3), round(sent / SECONDS / 1e3), core)])


if __name__ == "__main__":
    header = ("Input", "MB at 10x", "1x, s", "10x, s", "Growth", "Plain read, s", "Peak arrays, MB", "x real time")
    print_table(header, map(row, INPUTS))
    worker_traffic()
