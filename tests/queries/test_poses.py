"""Routes and goals as a robot's navigation stack takes them, in that robot's own map frame."""

import math
import subprocess

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import pix2g_kg
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.observations import Cloud
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.service.client import Client
from pix2g_kg.store.folder import SiteFolder
from tests.exporters.buildings import office, saved
from tests.mapping.floors import write_log, write_map
from tests.mapping.test_visits import OWN_FROM_SITE, visit
from tests.queries.test_routes import cloud
from tests.service.rig import PIX2G, mapped, serving


def matrix_of(stamped):
    position, orientation = stamped["pose"]["position"], stamped["pose"]["orientation"]
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat([orientation[part] for part in "xyzw"]).as_matrix()
    pose[:3, 3] = [position[axis] for axis in "xyz"]
    return pose


def in_graph(goal):
    x, y, z = goal["position"]
    return planar_pose(x, y, goal["yaw"], z)


def test_legs_end_at_the_stair_and_each_pose_looks_at_the_next(tmp_path):
    with pix2g_kg.open(saved(office(), tmp_path / "site")) as site:
        route = site.route("Room 2", "Object 10", poses=True)
        assert "legs" not in site.route("Room 2", "Object 10")
    below, above = route["legs"]
    assert (below["level"], below["then"]["name"], above["level"], above["then"]) == (0, "Stair 1", 1, None)
    assert below["poses"][0]["header"] == {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": "map"}
    for leg, z in ((below, 0), (above, 3)):
        poses = np.array([matrix_of(pose) for pose in leg["poses"]])
        steps = np.diff(poses[:, :3, 3], axis=0)
        assert poses[:-1, :3, 0] == pytest.approx(steps / np.linalg.norm(steps, axis=1, keepdims=True), abs=0.01)
        assert (poses[:, 2, 3] == z).all()
    last = {"position": route["waypoints"][-1], "yaw": route["yaw"]}
    assert matrix_of(above["poses"][-1]) == pytest.approx(in_graph(last), abs=0.002)


@pytest.mark.parametrize("is_given", [False, True])
def test_each_robot_gets_its_own_frame_whether_it_was_found_or_given(tmp_path, is_given):
    db, site_from_own = tmp_path / "site", np.linalg.inv(OWN_FROM_SITE)
    settings = Settings(transforms={"second": (*site_from_own[:3, 3], -math.degrees(0.6))}) if is_given else None
    pix2g_kg.build(write_log(tmp_path / "a.log", visit([0, 1, 2])), db=db, robot="first")
    second = write_log(tmp_path / "b.log", visit([2, 1, 3], OWN_FROM_SITE, 9000))
    pix2g_kg.build(second, db=db, robot="second", append=True, settings=settings)
    with pix2g_kg.open(db) as site:
        site.rename("second", "Rover")
        for start, own_from_site in (("first", np.eye(4)), ("Rover", OWN_FROM_SITE)):
            goal = site.goal_pose([7, 6], start)
            assert matrix_of(goal["pose"]) == pytest.approx(own_from_site @ in_graph(goal), abs=0.1)
        goal = site.goal_pose([7, 6], "first", robot="second")
        assert matrix_of(goal["pose"]) == pytest.approx(OWN_FROM_SITE @ in_graph(goal), abs=0.1)
        with pytest.raises(NotFoundError, match=r"No robot is called 'third'.*first"):
            site.goal_pose([7, 6], robot="third")


def test_a_transform_that_only_the_worker_knows_is_undone_too(tmp_path):
    (tmp_path / "own.toml").write_text("[transforms]\nrover = [10, 20, 0, 90]\n")
    log = write_log(tmp_path / "a.log", visit([0, 1]))
    with serving(tmp_path / "site") as server, Client(server.url) as site:
        options = "--robot", "rover", "--settings", tmp_path / "own.toml", "--spool", tmp_path / "spool"
        subprocess.run([PIX2G, "worker", log, "--to", server.url, *options], check=True)
        goal = site.goal_pose([4, 27])
    assert matrix_of(goal["pose"])[:2, 3] == pytest.approx([7, 6], abs=0.05)


def test_a_robot_that_has_restarted_gets_no_pose_until_its_new_frame_is_placed(tmp_path):
    with SiteFolder.open(tmp_path, write=True) as folder:
        mapper = Mapper(folder)
        for observation in [*visit([0, 1, 2]), *visit([2], OWN_FROM_SITE, 9000, stream="again")[:2]]:
            mapper.observe(observation)
        mapper.commit()
        with pix2g_kg.open(tmp_path) as site:
            goal = site.goal_pose([7, 6])
            assert ("pose" in goal, "no place in the site yet" in goal["warnings"][0]) == (False, True)
            with pytest.raises(NotFoundError, match="no place in the site yet"):
                site.route([3, 6], [7, 6], poses=True)


def test_a_storey_from_a_flat_map_lies_at_height_zero_in_its_own_frame(tmp_path):
    maps = write_map(tmp_path / "a"), write_map(tmp_path / "b", 4)
    pix2g_kg.build(*maps, level=[0, 1], db=tmp_path / "site")
    with pix2g_kg.open(tmp_path / "site") as site:
        upstairs = max(room["z"] for room in site.graph().labelled("Room"))
        site.add_lift([[2, 2, 0], [2, 2, upstairs]])
        below, above = site.route([7, 5, 0], [15, 5, upstairs], stairs=False, poses=True)["legs"]
    assert below["then"]["type"] == "elevator"
    assert matrix_of(above["poses"][-1])[:3, 3] == pytest.approx([15, 5, 0], abs=0.05)


def test_a_storey_that_was_added_later_keeps_its_own_frame(tmp_path):
    pix2g_kg.build(write_map(tmp_path / "a"), db=tmp_path / "site")
    shifted = {"transforms": {"robot": (2, 0, 0, 0)}}
    pix2g_kg.build(write_map(tmp_path / "b", 4), db=tmp_path / "site", append=True, level=1, settings=shifted)
    with pix2g_kg.open(tmp_path / "site") as site:
        assert matrix_of(site.goal_pose([9, 5, 3])["pose"])[:3, 3] == pytest.approx([7, 5, 0])
        assert matrix_of(site.goal_pose([7, 5, 0])["pose"])[:3, 3] == pytest.approx([7, 5, 0])


def test_a_levelled_site_gives_poses_in_the_frame_of_its_input(tmp_path):
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("y", 0.08).as_matrix()
    with pix2g_kg.open(mapped(tmp_path / "site", Cloud(points=moved(tilt, cloud())))) as site:
        goal = site.goal_pose("room:1")
    pose = matrix_of(goal["pose"])
    assert pose[:3, 3] == pytest.approx(goal["position_in_input"], abs=0.002)
    assert pose[:3, 2] == pytest.approx(tilt[:3, 2], abs=0.01)
