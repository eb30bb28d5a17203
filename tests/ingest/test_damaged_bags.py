"""What is sound in a bag is used, and what is not is named."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import zstandard
from mcap.reader import make_reader
from mcap.writer import Writer
from rosbags import rosbag1, rosbag2

from pix2g_kg.ingest.ros.messages import standard_types
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import InputError
from tests.ingest.inputs import POINTS, START, bag, driving, pose_at, read, sweeps
from tests.ingest.test_bags import as_ros1, record

TIMES = np.arange(40) / 4


def serialised():
    types = standard_types()
    for topic, time, message in sorted([*driving(10), *sweeps(TIMES)], key=lambda each: each[1]):
        yield (
            topic,
            message.__msgtype__,
            types,
            round(time * 1e9),
            bytes(types.serialize_cdr(message, message.__msgtype__)),
        )


def db3(folder, messages=None):
    record(rosbag2.Writer(folder / "a", version=8), messages or serialised())
    return folder / "a" / "a.db3"


def mcap(folder, messages=None, **options):
    with (folder / "a.mcap").open("wb") as file:
        writer, channels = Writer(file, chunk_size=2000, **options), {}
        writer.start("ros2")
        for topic, name, _, time, data in messages or serialised():
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "cdr", writer.register_schema(name, "ros2msg", b""))
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return folder / "a.mcap"


def times_read(path):
    scans = read(path)
    for scan in scans:
        assert np.array_equal(scan.points, POINTS)
        assert np.allclose(scan.map_from_sensor, pose_at(scan.time - START), atol=0.06)
    return [round(scan.time - START, 2) for scan in scans]


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    return path


@pytest.mark.parametrize("write", [db3, mcap, lambda folder: mcap(folder, use_chunking=False)])
def test_a_bag_that_is_cut_off_gives_what_came_before(tmp_path, caplog, write):
    found = times_read(cut(write(tmp_path), 0.7))
    assert 15 < len(found) < 40
    assert found[:15] == list(TIMES[:15])
    assert "cut off" in caplog.text


def test_a_bag_with_nothing_sound_is_refused_on_opening(tmp_path):
    record(rosbag1.Writer(tmp_path / "a.bag"), as_ros1())
    for path in (cut(tmp_path / "a.bag", 0.5), cut(mcap(tmp_path), 0.01), cut(db3(tmp_path), 0.05)):
        with pytest.raises(InputError, match="cut off"):
            open_source(path)


def test_a_damaged_chunk_costs_only_its_own_messages(tmp_path, caplog):
    path = mcap(tmp_path)
    with path.open("r+b") as file:
        chunk = make_reader(file).get_summary().chunk_indexes[5]
        file.seek(chunk.chunk_start_offset + chunk.chunk_length - 40)
        file.write(bytes(30))
    lost = (chunk.message_start_time / 1e9 <= START + TIMES) & (chunk.message_end_time / 1e9 >= START + TIMES)
    assert set(TIMES) > set(times_read(path)) >= set(TIMES[~lost])
    assert "damaged chunk" in caplog.text


def test_chunks_that_overlap_in_time_are_read_in_order(tmp_path):
    assert times_read(mcap(tmp_path, sorted(serialised()))) == list(TIMES)


@pytest.mark.parametrize("write", [db3, mcap])
def test_damaged_messages_and_topics_cost_only_themselves(tmp_path, caplog, write):
    bad = {round((START + time) * 1e9) for time in (0, 5)}
    messages = [(*m[:4], m[4][:30]) if m[0] == "/points" and m[3] in bad else m for m in serialised()]
    messages.append(("/camera", "sensor_msgs/msg/Image", standard_types(), min(bad), b"\0\1\0\0junk"))
    assert times_read(write(tmp_path, messages)) == [time for time in TIMES if time not in (0, 5)]
    assert "Left out 2 damaged messages on /points" in caplog.text
    assert "A message on /camera is damaged" in caplog.text


def test_a_type_without_definition_and_damaged_metadata_do_not_matter(tmp_path):
    with closing(sqlite3.connect(path := db3(tmp_path))) as database, database:
        database.execute("INSERT INTO topics VALUES (9, '/other', 'my/msg/Own', 'cdr', '', '')")
        database.execute("INSERT INTO message_definitions VALUES (9, 'my/msg/Own', '', '', '')")
    (path.parent / "metadata.yaml").write_text("rosbag2_bagfile_information: [")
    assert times_read(path.parent) == list(TIMES)


def test_messages_that_a_killed_recorder_left_in_the_log_are_read(tmp_path):
    with closing(sqlite3.connect(path := db3(tmp_path))) as database:
        rows = database.execute("SELECT * FROM messages").fetchall()
        database.executescript("DELETE FROM messages; PRAGMA journal_mode = WAL")
        with database:
            database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        killed = shutil.copytree(path.parent, tmp_path / "killed")
    before = {file: file.read_bytes() for file in killed.iterdir()}
    assert times_read(killed) == list(TIMES)
    assert {file: file.read_bytes() for file in killed.iterdir()} == before


@pytest.mark.parametrize("write", [db3, mcap])
def test_compressed_files_need_no_metadata_and_count_once_beside_their_unpacked_twins(tmp_path, write):
    path = write(tmp_path)
    path.with_name("metadata.yaml").unlink(missing_ok=True)
    (packed := path.with_name(f"{path.name}.zstd")).write_bytes(zstandard.compress(path.read_bytes()))
    assert times_read(path.parent) == list(TIMES)
    path.unlink()
    assert times_read(path.parent) == times_read(packed) == list(TIMES)


def test_an_empty_last_file_of_a_split_recording_is_left_out(tmp_path, caplog):
    bag(tmp_path, driving(10), sweeps(TIMES), name="a_0.mcap")
    (tmp_path / "a_1.mcap").touch()
    assert times_read(tmp_path) == list(TIMES)
    assert "a_1.mcap is damaged" in caplog.text
