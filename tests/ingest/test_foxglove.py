import json
import queue
import threading
import time
from contextlib import contextmanager, suppress

import foxglove
import numpy as np
import pytest
from foxglove.websocket import StatusLevel
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL
from pix2g_kg.ingest.ros import foxglove as bridge
from pix2g_kg.ingest.ros.messages import standard_types
from pix2g_kg.ingest.sources import open_source
from pix2g_kg.schema.errors import LinkError
from pix2g_kg.schema.observations import Frame, Scan
from pix2g_kg.simulation import recording as ros
from tests.ingest.inputs import INTRINSICS, POINTS, SIZE, START, pose_at


class Robot:
    """Publishes through the Foxglove SDK's own server, on loopback."""

    def __init__(self, port=0):
        self._context, self._channels = foxglove.Context(), {}
        self.server = foxglove.start_server(host="127.0.0.1", port=port, context=self._context)
        self.url = f"ws://127.0.0.1:{self.server.port}"

    def advertise(self, topic, name):
        if topic not in self._channels:
            definition = standard_types().generate_msgdef(name, 2)[0].encode()
            schema = foxglove.Schema(name=name, encoding="ros2msg", data=definition)
            self._channels[topic] = foxglove.Channel(
                topic, schema=schema, message_encoding="cdr", context=self._context
            )
        return self._channels[topic]

    def publish(self, topic, when, message, data=None):
        name, types = message.__msgtype__, standard_types()
        self.advertise(topic, name).log(data or bytes(types.serialize_cdr(message, name)), log_time=round(when * 1e9))

    def drive_until(self, heard, kind, since, camera=False):
        for step in range(1500):
            when = START + since + step / 50
            self.publish("/tf", when, ros.transform(when, "map", "lidar", pose_at(when - START)))
            self.publish("/points", when, ros.point_cloud(when - 0.01, "lidar", POINTS))
            if camera:
                self.publish("/tf", when, ros.transform(when, "lidar", "camera", LINK_FROM_OPTICAL))
                self.publish("/camera_info", when, ros.camera_info(when, "camera", INTRINSICS, SIZE))
                self.publish("/detections", when, ros.detection_array(when, "camera", []))
            time.sleep(0.02)
            while not heard.empty():
                if isinstance(found := heard.get(), kind) and found.time > START + since + 0.3:
                    return found
        raise AssertionError(f"no {kind.__name__} came through")


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never happened")


@contextmanager
def following(url):
    source, heard = open_source(url), queue.SimpleQueue()
    thread = threading.Thread(target=lambda: [heard.put(each) for each in source.observations()], daemon=True)
    thread.start()
    try:
        yield heard
    finally:
        source.close()
        thread.join(20)
    assert not thread.is_alive()


def test_a_live_robot_is_followed_through_bad_messages_new_topics_and_a_restart(monkeypatch, caplog):
    monkeypatch.setattr(bridge, "SURVEY_S", 0.3)
    monkeypatch.setattr(bridge, "RETRY_S", 0.1)
    robot = Robot()
    try:
        with following(robot.url) as heard:
            first = robot.drive_until(heard, Scan, 0)
            robot.publish("/points", START + 40, ros.point_cloud(START, "lidar", POINTS), b"\0\1\0\0junk")
            frame = robot.drive_until(heard, Frame, 50, camera=True)
            port = robot.server.port
            robot.server.stop()
            robot = Robot(port)
            last = robot.drive_until(heard, Scan, 100)
    finally:
        robot.server.stop()
    for scan in (first, last):
        assert np.allclose(scan.map_from_sensor, pose_at(scan.time - START), atol=1e-4)
        assert np.array_equal(scan.points, POINTS)
    assert np.allclose(frame.map_from_camera, pose_at(frame.time - START) @ LINK_FROM_OPTICAL, atol=1e-4)
    assert first.seq < frame.seq < last.seq
    assert first.stream == last.stream
    assert "damaged" in caplog.text
    assert "Lost the link" in caplog.text


def test_the_bridges_warnings_are_passed_on_and_silent_topics_are_tried_only_now_and_then(monkeypatch, caplog):
    for name, seconds in (("SURVEY_S", 0.3), ("TRIAL_S", 0.5), ("TRIAL_PERIOD_S", 1.5)):
        monkeypatch.setattr(bridge, name, seconds)
    robot = Robot()
    grid, info = (
        robot.advertise("/map", "nav_msgs/msg/OccupancyGrid"),
        robot.advertise("/camera_info", "sensor_msgs/msg/CameraInfo"),
    )
    try:
        with following(robot.url) as heard:
            robot.drive_until(heard, Scan, 0)
            robot.server.publish_status("Send buffer limit reached", StatusLevel.Warning)
            eventually(lambda: "send_buffer_limit" in caplog.text and "Nothing has come on /map" in caplog.text)
            eventually(lambda: not grid.has_sinks() and not info.has_sinks())
            eventually(info.has_sinks)
            assert not grid.has_sinks()
            robot.drive_until(heard, Frame, 50, camera=True)
    finally:
        robot.server.stop()


def test_a_subscription_that_the_bridge_was_not_ready_for_is_made_again():
    asked = []
    name = "tf2_msgs/msg/TFMessage"
    channel = {"id": 3, "topic": "/tf", "schemaName": name, "encoding": "cdr"}
    channel["schema"] = standard_types().generate_msgdef(name, 2)[0]

    def hasty_bridge(link):
        with suppress(ConnectionClosed):
            link.send(json.dumps({"op": "advertise", "channels": [channel]}))
            asked.append(link.recv())
            link.send(json.dumps({"op": "status", "level": 2, "message": "Unknown channel ID: 3"}))
            asked.extend(link)

    with serve(hasty_bridge, "127.0.0.1", 0, subprotocols=["foxglove.sdk.v1"]) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with following(f"ws://127.0.0.1:{server.socket.getsockname()[1]}"):
            eventually(lambda: len(asked) == 2)
    assert asked[0] == asked[1]


def test_a_bridge_that_is_not_there_is_named_without_its_password():
    robot = Robot()
    robot.server.stop()
    with pytest.raises(LinkError, match="foxglove_bridge") as caught:
        open_source(robot.url.replace("//", "//me:secret@"))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("protocols", [["foxglove.websocket.v1"], None], ids=["bridge before 3", "rosbridge"])
def test_only_a_server_that_speaks_the_protocol_is_taken_for_a_bridge(protocols):
    with serve(list, "127.0.0.1", 0, subprotocols=protocols) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        if protocols:
            assert open_source(url).kind == "live"
        else:
            with pytest.raises(LinkError, match="rosbridge"):
                open_source(url)
