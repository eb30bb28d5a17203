"""A running ROS 1 or ROS 2 robot, through the Foxglove WebSocket bridge."""

from __future__ import annotations

import json
import logging
import re
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlsplit

from websockets.exceptions import InvalidURI, WebSocketException
from websockets.sync.client import connect
from websockets.sync.connection import Connection
from websockets.typing import Subprotocol

from pix2g_kg.ingest.reading import Reading, blaming
from pix2g_kg.ingest.ros.messages import Topic
from pix2g_kg.ingest.ros.plan import make_plan
from pix2g_kg.ingest.ros.survey import RANGE_KINDS, Survey
from pix2g_kg.ingest.ros.translator import Translator
from pix2g_kg.schema.errors import InputError, LinkError
from pix2g_kg.schema.observations import Observation
from pix2g_kg.schema.settings import RosSettings, Settings

log = logging.getLogger(__name__)

SURVEY_S = 2.0
"""Long enough to hear from every topic and joint that publishes at 1 Hz."""
PATIENCE_S = 10.0
"""After this long with nothing to map, the log says why. The robot may still be starting, so we keep listening."""
TRIAL_S, TRIAL_PERIOD_S = 10.0, 60.0
"""Once we map, a topic that has never delivered is subscribed to for only this long in each period. A subscription
makes many nodes work, and without one we would not notice a camera that starts late."""
RETRY_S = 1.0
POLL_S = 0.2
MAX_MESSAGE_BYTES = 256 << 20
MAX_BACKLOG_BYTES = 256 << 20
MAX_COMPLAINTS = 100

_PROTOCOLS = [Subprotocol("foxglove.sdk.v1"), Subprotocol("foxglove.websocket.v1")]
"""The bridge's name for its protocol from version 3, and before. What we use of it is the same."""
_LOST = "Lost the link to {}. Trying again every second."
_WARNING = 1
"""The level of a status message; 0 is information and 2 an error."""
_UNKNOWN_CHANNEL = re.compile(r"Unknown channel ID: (\d{1,20})")
"""The bridge can advertise a channel a moment before it takes subscriptions to it. We then ask again."""
_MESSAGE_DATA, _MESSAGE_HEADER = b"\x01", struct.Struct("<BIQ")


def open_bridge(url: str, settings: Settings) -> Reading:
    _connect(url).close()
    stop, down = threading.Event(), threading.Event()
    return Reading(
        "live",
        lambda: _follow(url, settings.ros, stop, down),
        stop=stop,
        link_fault=lambda: _LOST.format(public_name(url)) if down.is_set() else None,
    )


def public_name(url: str) -> str:
    """Without a password or token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _connect(url: str) -> Connection:
    try:
        # A robot is on the local network, where a proxy from the environment cannot reach it.
        link = connect(
            url, subprotocols=_PROTOCOLS, compression=None, proxy=None, max_size=MAX_MESSAGE_BYTES, close_timeout=1
        )
    except (InvalidURI, ValueError) as error:
        raise InputError("That is not a WebSocket address. Write it as ws://HOST:8765.") from error
    except (OSError, WebSocketException) as error:
        raise LinkError(
            f"No Foxglove bridge answers at {public_name(url)} ({error}). Start foxglove_bridge on the robot; "
            "its port is 8765 by default."
        ) from error
    if link.subprotocol is None:
        link.close()
        raise LinkError(
            f"{public_name(url)} is another kind of WebSocket server, such as rosbridge. Start foxglove_bridge on the "
            "robot; its port is 8765 by default."
        )
    return link


def _follow(url: str, settings: RosSettings, stop: threading.Event, down: threading.Event) -> Iterator[Observation]:
    robot = _Robot(public_name(url), settings)
    while not stop.is_set():
        try:
            with _connect(url) as link:
                down.clear()
                robot.complaints.clear()
                yield from _listen(link, robot, stop)
        except (LinkError, OSError, WebSocketException):
            down.set()
            robot.complain(_LOST.format(robot.survey.name))
            stop.wait(RETRY_S)


def _listen(link: Connection, robot: _Robot, stop: threading.Event) -> Iterator[Observation]:
    channels: dict[int, Topic] = {}
    subscribed: set[int] = set()
    refused: set[int] = set()
    reviewed = 0.0
    while not stop.is_set():
        try:
            received = link.recv(POLL_S)
        except TimeoutError:
            received = b""
        try:
            with blaming(f"A message from {robot.survey.name}"):
                if isinstance(received, str):
                    if (news := json.loads(received))["op"] == "status" and news["level"] >= _WARNING:
                        if too_early := _UNKNOWN_CHANNEL.match(str(news["message"])):
                            refused.add(int(too_early[1]))
                        else:
                            robot.hear_status(str(news["message"]))
                    _update_channels(channels, news)
                    robot.survey.know(channels.values())
                elif received[:1] == _MESSAGE_DATA:
                    _, number, nanoseconds = _MESSAGE_HEADER.unpack_from(received)
                    if topic := channels.get(number):
                        yield from robot.hear(topic, nanoseconds / 1e9, received[_MESSAGE_HEADER.size :])
                if due := time.monotonic() > reviewed + POLL_S:
                    reviewed = time.monotonic()
                    yield from robot.review()
        except InputError as error:
            robot.complain(str(error))
            due = True
        if due:
            subscribed, refused = subscribed - refused, set()
        if due or isinstance(received, str):
            wanted = {number for number, topic in channels.items() if robot.wants(topic)}
            if dropped := (subscribed - wanted) & channels.keys():
                link.send(json.dumps({"op": "unsubscribe", "subscriptionIds": sorted(dropped)}))
            if added := [{"id": number, "channelId": number} for number in sorted(wanted - subscribed)]:
                link.send(json.dumps({"op": "subscribe", "subscriptions": added}))
            subscribed = wanted


def _update_channels(channels: dict[int, Topic], news: dict) -> None:
    if news["op"] == "advertise":
        for each in news["channels"]:
            fields = (str(each[key]) for key in ("topic", "schemaName", "encoding", "schema"))
            channels[int(each["id"])] = Topic(*fields)
    elif news["op"] == "unadvertise":
        for number in news["channelIds"]:
            channels.pop(number, None)


class _Robot:
    """What is known of the robot. It outlasts any one connection."""

    def __init__(self, name: str, settings: RosSettings) -> None:
        self.survey, self._settings = Survey(name, settings), settings
        self.complaints: set[str] = set()
        self._translator: Translator | None = None
        self._backlog: deque[tuple[Topic, float, bytes]] = deque()
        self._backlog_bytes = self._planned_samples = 0
        self._first_wanted: dict[Topic, float] = {}
        self._started = time.monotonic()
        self._first_heard = self._last_heard = self._last_arrival = 0.0

    def complain(self, message: str) -> None:
        if message not in self.complaints and len(self.complaints) < MAX_COMPLAINTS:
            self.complaints.add(message)
            log.warning("%s", message)

    def wants(self, topic: Topic) -> bool:
        if self._translator is None:
            return self.survey.wants(topic) or topic in self.survey.samples
        if self._translator.wants(topic):
            return True
        if not self.survey.wants(topic) or (topic.kind in RANGE_KINDS and self._translator.plan.ranges):
            return False
        now = time.monotonic()
        return (now - self._first_wanted.setdefault(topic, now)) % TRIAL_PERIOD_S < TRIAL_S

    def hear_status(self, message: str) -> None:
        said = f"The bridge at {self.survey.name} says {message[:300]!r}."
        if "buffer" in message.lower():
            said += " It drops any message over its send_buffer_limit, 10 MB by default. Raise that parameter."
            topics = [topic for topic in self.survey.topics if topic.kind in RANGE_KINDS]
            if silent := [topic.name for topic in topics if topic not in self.survey.samples]:
                said += f" Nothing has come on {', '.join(silent)}."
        self.complain(said)

    def hear(self, topic: Topic, arrival: float, data: bytes) -> Iterator[Observation]:
        self._last_heard, self._last_arrival = time.monotonic(), arrival
        self._first_heard = self._first_heard or self._last_heard
        if self.survey.wants(topic):
            self.survey.see(topic, arrival, data)
        if self._translator and self._translator.wants(topic):
            yield from self._translator.feed(topic, arrival, data)
        elif not self._translator or len(self.survey.samples) != self._planned_samples:
            self._backlog.append((topic, arrival, data))
            self._backlog_bytes += len(data) + 1000
            while self._backlog_bytes > MAX_BACKLOG_BYTES:
                self._backlog_bytes -= len(self._backlog.popleft()[2]) + 1000

    def review(self) -> Iterator[Observation]:
        """Plans once the survey is done and again when a topic appears, and lets go of what has waited too long."""
        now = time.monotonic()
        surveyed = now > (self._first_heard + SURVEY_S if self._first_heard else self._started + PATIENCE_S)
        if surveyed and (not self._translator or len(self.survey.samples) != self._planned_samples):
            try:
                self._plan()
            except InputError:
                if now > self._started + PATIENCE_S:
                    raise
        if translator := self._translator:
            self._backlog_bytes = 0
            while self._backlog:
                if translator.wants((record := self._backlog.popleft())[0]):
                    yield from translator.feed(*record)
            yield from translator.release(self._last_arrival + now - self._last_heard)

    def _plan(self) -> None:
        self._planned_samples = len(self.survey.samples)
        plan = make_plan(self.survey, self._settings)
        if self._translator:
            # What has been mapped so far ties us to its frame and its range sensor.
            old = self._translator.plan
            path = old.path or (plan.path if (plan.anchoring, plan.ranges) == (old.anchoring, old.ranges) else None)
            kept = old if old.ranges else plan
            plan = replace(plan, anchoring=old.anchoring, ranges=kept.ranges, choice=kept.choice, path=path)
            self._translator.adopt(plan)
        elif plan.anchoring:
            self._translator = Translator(self.survey, plan, self._settings)
        else:
            raise InputError(self.survey.no_poses())
        for note in (plan.choice, *plan.notes):
            self.complain(note)
