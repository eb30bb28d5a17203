import threading

import numpy as np
import pytest

import pix2g_kg
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.mapping.live import QUEUE_LENGTHS
from pix2g_kg.schema.errors import InputError, SiteError
from pix2g_kg.schema.observations import Cloud, Frame, Scan
from tests.mapping.floors import grid, scans, write_map


def rooms_in(db):
    with pix2g_kg.open(db) as site:
        return len(site.graph().labelled("Room"))


def test_observations_from_python_are_mapped_and_acknowledged(tmp_path):
    run = scans(2)
    with pix2g_kg.live(tmp_path) as mapper:
        with pytest.raises(InputError):
            mapper.observe(Scan(points=np.zeros((4, 2), np.float32), map_from_sensor=np.eye(4)))
        for observation in run:
            mapper.observe(observation)
        mapper.flush()
        assert mapper.acknowledged("run") == len(run)
        assert rooms_in(tmp_path) == 3
        with pytest.raises(SiteError, match="writing"):
            pix2g_kg.live(tmp_path)


def test_a_flood_of_frames_is_skipped_and_counted_and_costs_no_scan(tmp_path):
    busy, go_on = threading.Event(), threading.Event()
    frame = Frame(map_from_camera=np.eye(4), intrinsics=np.eye(3), size=(4, 4))
    with pix2g_kg.live(tmp_path) as mapper:
        mapper.on_commit(lambda _: (busy.set(), go_on.wait(60)))
        mapper.observe(grid(1))
        assert busy.wait(60)
        taken = [mapper.offer(frame) for _ in range(QUEUE_LENGTHS["frames"] + 5)]
        scan_taken = mapper.offer(scans(1)[0])
        go_on.set()
        assert scan_taken
        assert taken.count(False) == 5
        assert mapper.status().skipped == {"frames": 5}


def test_a_cloud_with_no_floor_is_reported_and_mapping_goes_on(tmp_path):
    with pix2g_kg.live(tmp_path / "site") as mapper:
        mapper.observe(Cloud(points=np.ones((5, 3))))
        mapper.follow(open_source(write_map(tmp_path / "a"))).result(60)
        assert "points" in mapper.status().error
    assert rooms_in(tmp_path / "site") == 4
