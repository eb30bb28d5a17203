import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pix2g_kg.ingest.clock import Clock, repaired
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.transforms import moved
from tests.ingest.inputs import START, read


def log(folder, stamps, ranges="3 1 81.91 2"):
    lines = [f"FLASER {ranges} {x} 0 1.5707963 0 0 0 {stamp}\n" for x, stamp in enumerate(stamps)]
    (folder / "a.log").write_text("# CARMEN Logfile\nODOM 0 0 0 0 0 0 0 host 0\n" + "".join(lines))
    return folder / "a.log"


def test_beams_sweep_from_right_to_left_and_misses_are_dropped(tmp_path):
    scan = read(log(tmp_path, [START, START + 0.2]))[1]
    assert np.allclose(moved(scan.map_from_sensor, scan.points), [[2, 0, 0], [-1, 0, 0]], atol=1e-5)
    assert (scan.planar, scan.time, scan.time_made_up) == (True, START + 0.2, False)


def test_a_scanners_own_longest_range_counts_as_a_miss(tmp_path):
    assert {len(scan.points) for scan in read(log(tmp_path, range(20), "3 4 51.11 51.06"))} == {1}


def test_robotlaser_lines_carry_their_own_fan(tmp_path):
    line = f"ROBOTLASER1 0 0 3.14 1.5707963 30 0.1 0 3 1 2 30 0 5 0 0 5 0 0 0 0 0 0 0 {START} host 0"
    (tmp_path / "a.clf.gz").write_bytes(gzip.compress(line.encode()))
    (scan,) = read(tmp_path / "a.clf.gz")
    assert np.allclose(moved(scan.map_from_sensor, scan.points), [[6, 0, 0], [5, 2, 0]], atol=1e-5)
    assert scan.time == START


@pytest.mark.parametrize("stamps", [[1.13486e9] * 4, [0.2, 0.4, 0.7, 1.6], [""] * 4, [-0.4, -0.9, 4.29497e9, -2]])
def test_bad_stamps_drop_no_scan_and_are_marked(tmp_path, stamps):
    scans = read(log(tmp_path, stamps))
    assert [scan.map_from_sensor[0, 3] for scan in scans] == [0, 1, 2, 3]
    assert all(scan.time_made_up for scan in scans)
    assert (np.diff([scan.time for scan in scans]) > 0).all()


@given(st.lists(st.floats() | st.floats(START, START + 3), min_size=1))
def test_times_always_rise(stamps):
    for ticks in (repaired(stamps), list(map(Clock().tick, stamps))):
        times = np.array([time for time, _ in ticks])
        assert np.isfinite(times).all()
        assert (np.diff(times) > 0).all()


def test_one_overtaken_stamp_spoils_no_other():
    ticks = list(map(Clock().tick, START + np.array([0, 0.2, 0.1, 0.3, 0.4])))
    assert [made_up for _, made_up in ticks] == [False, False, True, False, False]


def test_a_cut_off_line_is_named(tmp_path):
    path = log(tmp_path, [1, 2])
    path.write_text(path.read_text() + "FLASER 3 1 2\n")
    with pytest.raises(InputError, match="line 5"):
        open_source(path)


def test_a_log_that_unpacks_without_end_is_refused(tmp_path):
    (tmp_path / "a.log.gz").write_bytes(gzip.compress(b"\n" * 5_000_000))
    with pytest.raises(InputError, match="limit"):
        open_source(tmp_path / "a.log.gz")


def test_a_real_log_whose_stamps_run_backwards_keeps_every_scan(data):
    path = data / "laser" / "infinite-corridor-corrected.log.gz"
    assert len(read(path)) == gzip.decompress(path.read_bytes()).count(b"FLASER")


def test_a_log_whose_logger_was_killed_loses_its_last_line(tmp_path, caplog):
    (tmp_path / "a.log").write_text("FLASER 3 1 2 3 0 0 0 0 0 0 1e9 h 1\nFLASER 3 1 2")
    assert len(read(tmp_path / "a.log")) == 1
    assert "cut off" in caplog.text
