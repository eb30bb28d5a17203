"""A depth camera in a small furnished room, and the folders that it might be saved as."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL, seven_numbers
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.transforms import planar_pose

SIZE, PINHOLE = (160, 120), (120.0, 120.0, 79.5, 59.5)
INTRINSICS = np.array([[120.0, 0, 79.5], [0, 120, 59.5], [0, 0, 1]])
ROOM = np.array([(-2.5, -2, 0), (2.5, 2, 2.6)])
FURNITURE = np.array(
    [
        [(1.2, -0.6, 0), (1.8, 0.2, 0.75)],
        [(0.6, 1.0, 0), (1.1, 1.5, 1.3)],
        [(1.9, 0.7, 0), (2.5, 1.2, 1.8)],
        [(-0.6, 1.2, 0), (0.1, 1.7, 0.5)],
    ]
)


def turned(*rotation):
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array(rotation, float))[0]
    return pose


def photograph(map_from_camera, index=0):
    eye = map_from_camera[:3, 3]
    rays = depth_points(np.ones(SIZE[::-1]), INTRINSICS) @ map_from_camera[:3, :3].T + 1e-12
    depth = ((ROOM - eye)[:, None, None] / rays).max(0).min(-1)
    shade = np.full(depth.shape, 210)
    for number, box in enumerate(FURNITURE):
        sides = (box - eye)[:, None, None] / rays
        enter, leave = sides.min(0).max(-1), sides.max(0).min(-1)
        hit = (enter > 0) & (enter < leave) & (enter < depth)
        depth[hit], shade[hit] = enter[hit], 30 + 30 * number
    return Frame(
        time=1.7e9 + index / 5,
        map_from_camera=map_from_camera,
        intrinsics=INTRINSICS,
        size=SIZE,
        colour=np.dstack([shade] * 3).astype(np.uint8),
        depth=depth.astype(np.float32),
    )


@cache
def pan(count=24):
    """Sweeps along the furniture and back, looking a little down."""
    phases = np.linspace(0, np.pi, count)
    poses = [planar_pose(-0.5 + 0.3 * np.sin(2 * t), 0.5 * np.sin(t) - 0.4, 0.1 + 0.7 * np.sin(t), 1.3) for t in phases]
    return [photograph(pose @ turned(0, 0.35, 0) @ LINK_FROM_OPTICAL, index) for index, pose in enumerate(poses)]


def save(array, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(file)


def stored(depth, scale=1000):
    return (depth * scale).round().astype(np.uint16)


def seven_scenes(folder, frames=None, pose=lambda pose: pose, depth=stored, suffix="png"):
    for index, frame in enumerate(frames or pan()):
        save(frame.colour, folder / f"frame-{index:06d}.color.png")
        save(depth(frame.depth), folder / f"frame-{index:06d}.depth.{suffix}")
        if pose:
            np.savetxt(folder / f"frame-{index:06d}.pose.txt", pose(frame.map_from_camera))
    np.savetxt(folder / "camera-intrinsics.txt", INTRINSICS)
    return folder


def tum(folder, scale=5000):
    for kind, lag in (("rgb", 0.011), ("depth", 0)):
        names = {frame.time + lag: f"{kind}/{frame.time + lag:.6f}.png" for frame in pan()}
        for frame, name in zip(pan(), names.values(), strict=True):
            save(frame.colour if kind == "rgb" else stored(frame.depth, scale), folder / name)
        lines = "".join(f"{time:.6f} {name}\n" for time, name in names.items())
        (folder / f"{kind}.txt").write_text(f"# timestamp filename\n{lines}")
    np.savetxt(folder / "groundtruth.txt", [[frame.time, *seven_numbers(frame.map_from_camera)] for frame in pan()])
    (folder / "calibration.txt").write_text(" ".join(map(str, PINHOLE)))
    return folder


def replica(folder):
    for index, frame in enumerate(pan()):
        save(frame.colour, folder / "room0" / "results" / f"frame{index:06d}.png")
        save(stored(frame.depth, 6553.5), folder / "room0" / "results" / f"depth{index:06d}.png")
    np.savetxt(folder / "room0" / "traj.txt", [frame.map_from_camera.ravel() for frame in pan()])
    camera = '{"camera": {"fx": 120, "fy": 120, "cx": 79.5, "cy": 59.5, "scale": 6553.5}}'
    (folder / "cam_params.json").write_text(camera)
    return folder / "room0"


def scannet(folder):
    for name in ("pose", "intrinsic"):
        (folder / name).mkdir()
    for index, frame in enumerate(pan()):
        save(frame.colour.repeat(2, 0).repeat(2, 1), folder / "color" / f"{index}.png")
        save(stored(frame.depth), folder / "depth" / f"{index}.png")
        np.savetxt(folder / "pose" / f"{index}.txt", frame.map_from_camera)
    np.savetxt(folder / "intrinsic" / "intrinsic_depth.txt", np.pad(INTRINSICS, (0, 1)) + np.diag([0, 0, 0, 1]))
    return folder
