"""Small inputs, and reading them back."""

import numpy as np
from msgspec import convert

from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.simulation import recording as ros

START = 1_750_000_000.0
POINTS = np.array([[1.5, 2.25, 0.5], [-3.0, 4.5, 2.0], [7.125, -1.0, 1.25], [0.5, 0.25, -0.75], [2.0, 2.0, 2.0]])
INTRINSICS = np.array([[40.0, 0, 15.5], [0, 40, 11.5], [0, 0, 1]])
SIZE = (32, 24)


def read(path, robot=None, **settings):
    return list(open_source(path, convert(settings, Settings), robot=robot).observations())


def points_of(path, **settings):
    return np.concatenate([cloud.points for cloud in read(path, **settings)])


def pose_at(elapsed):
    """A robot that goes straight at 1 m/s while it turns."""
    return planar_pose(elapsed, 0.5 * elapsed, 0.3 * elapsed)


def driving(seconds=1.0, parent="odom", child="base_link"):
    """tf at 20 Hz."""
    for elapsed in np.arange(0, seconds + 0.06, 0.05):
        yield "/tf", START + elapsed, ros.transform(START + elapsed, parent, child, pose_at(elapsed))


def mounted(child, pose, parent="base_link"):
    return "/tf_static", START, ros.transform(START, parent, child, pose)


def sweeps(times, topic="/points", frame="base_link", delay=0.0):
    return [(topic, START + t + delay, ros.point_cloud(START + t, frame, POINTS.astype("f4"))) for t in times]


def bag(folder, *published, name="drive.mcap"):
    ros.write_messages(folder / name, sorted((each for part in published for each in part), key=lambda each: each[1]))
    return folder / name
