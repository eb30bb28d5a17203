"""The page tells the truth about now, whatever happens to the graph, the server, the robot or Neo4j."""

import math
import os
import re
import signal
import threading
import time
from contextlib import ExitStack, contextmanager

import numpy as np
from playwright.sync_api import expect

from pix2g_kg.service.client import Client
from pix2g_kg.simulation import recording as ros
from tests.ingest.test_foxglove import Robot
from tests.mapping.floors import scans
from tests.service.page.pointing import click_at, press, told, visit
from tests.service.rig import mapped, serving


def test_answers_forms_and_lists_follow_the_graph(page, correctable):
    visit(page, correctable)
    with Client(correctable.url) as other:
        first, second, third = (other.locate([x, 5])["room"] for x in (3, 7, 11))
        (door,) = other.query("MATCH (d:Door) WHERE d.x > 10 RETURN d.uid AS uid, d.name AS name")["rows"]
        press(page, "Query", "tab")
        page.select_option("#examples", "The largest rooms")
        expect(page.locator("#rows")).to_contain_text("4 rows")
        press(page, "Route", "tab")
        click_at(page, 3, 5)
        click_at(page, 11, 5)
        expect(page.locator(".label.pin").first).to_contain_text(third["name"])

        locked = other.set_door(door["uid"], "locked")
        expect(page.locator("#way .problem")).to_contain_text("locked")
        expect(page.locator(".way")).to_have_count(0)
        expect(page.locator(".label.alarm")).to_have_text(f"Blocked: {door['name']}")
        press(page, "Corrections", "tab")
        expect(page.locator("#corrections .item")).to_have_count(1)
        other.undo(locked["id"])
        expect(page.locator("#corrections .item")).to_have_count(0)
        expect(page.locator(".way.here")).to_have_count(1)
        press(page, "Query", "tab")
        press(page, "Ask again")
        expect(page.locator("#rows .warning")).to_be_hidden()

        click_at(page, 7, 6)
        page.get_by_label("Note").fill("Mine")
        other.rename(second["uid"], "Pantry")
        other.annotate(second["uid"], note="Theirs")
        expect(page.get_by_label("Name", exact=True)).to_have_value("Pantry")
        expect(page.locator("#details .warning")).to_contain_text("the note became “Theirs”")
        expect(page.get_by_label("Note")).to_have_value("Mine")
        other.delete_room(second["uid"])
        expect(page.locator("#gone")).to_have_text("Pantry is no longer in the model.")

        split = other.split_room(first["uid"], [1, 6], [5, 6])
        other.rename(other.locate([3, 6.5])["room"]["uid"], "Nook")
        other.undo(split["id"])
        press(page, "Corrections", "tab")
        expect(page.locator("#corrections .item").first).to_contain_text("Not in force")


def test_a_server_that_hangs_ends_or_comes_back_empty_is_told(page, tmp_path):
    state = page.locator("#state")
    with serving(mapped(tmp_path / "site")) as server:
        visit(page, server)
        press(page, "Route", "tab")
        click_at(page, 3, 5)
        click_at(page, 11, 5)
        expect(page.locator(".way.here")).to_have_count(1)
        server.process.send_signal(signal.SIGSTOP)
        try:
            expect(state).to_have_text("Not answering")
        finally:
            server.process.send_signal(signal.SIGCONT)
        expect(state).to_have_text("Up to date")
    expect(state).to_have_text("Offline")
    expect(page.locator("#alerts")).to_contain_text("The server cannot be reached. The plan is as it was at")
    with serving(tmp_path / "empty", "--port", server.port):
        expect(state).to_have_text("Waiting for data")
        expect(page.locator("#empty")).to_be_visible()
        expect(page.locator("#world path.Room, .way, #world image, #way .item")).to_have_count(0)
        press(page, "Find route")
        expect(page.locator("#way .problem")).to_have_text("Nothing is mapped yet.")


@contextmanager
def driving(sweeps, port=0):
    """A Foxglove bridge on which a robot's laser goes through the sweeps, and then repeats the last."""
    robot, stop = Robot(port), threading.Event()

    def drive():
        number = 0
        while not stop.wait(0.05):
            sweep, now = sweeps[min(number, len(sweeps) - 1)], time.time()
            ranges = np.linalg.norm(sweep.points, axis=1)
            robot.publish("/tf", now, ros.transform(now, "map", "laser", sweep.map_from_sensor))
            fan = 0, math.tau, math.radians(1), 0, 0, 0.1, 30, ranges, np.zeros(0, "f4")
            robot.publish("/scan", now, ros.message("sensor_msgs/LaserScan", ros.header(now, "laser"), *fan))
            number += 1

    thread = threading.Thread(target=drive)
    thread.start()
    try:
        yield robot
    finally:
        stop.set()
        thread.join()
        robot.server.stop()


def test_a_bridge_that_drops_its_link_is_told_and_the_measurements_grow_live(page, tmp_path):
    state, sweeps = page.locator("#state"), scans()
    with ExitStack() as stack:
        with driving(sweeps[:10]) as robot:
            port = robot.server.port
            page.goto(stack.enter_context(serving(tmp_path / "site", robot.url)).url)
            expect(state).to_have_text("Mapping")
            expect(page.locator("#world image").first).to_be_attached()
            early = page.locator("#world image").first.get_attribute("href")
        expect(state).to_have_text("Link lost")
        expect(state).to_have_class(re.compile("bad"))
        expect(page.locator("#alerts")).to_contain_text(f"ws://127.0.0.1:{port}")
        with driving(sweeps[10:], port):
            expect(state).to_have_text("Mapping")
            expect(page.locator("#alerts")).to_be_empty()
            expect(page.locator(f'#world image[href="{early}"]')).to_have_count(0)


def test_the_header_follows_a_neo4j_that_is_behind_or_down(page, tmp_path, empty_neo4j):
    def rename(name):
        page.get_by_label("Name", exact=True).fill(name)
        press(page, "Save")
        expect(page.locator("#details h2")).to_have_text(name)
        told(page, "Saved.")

    gauge = page.locator("#gauges div", has_text="Neo4j").locator("dd")
    with serving(mapped(tmp_path / "site"), "--neo4j", empty_neo4j.uri) as server:
        visit(page, server)
        expect(gauge).to_have_text("current")
        click_at(page, 3, 6)
        os.kill(empty_neo4j._process.pid, signal.SIGSTOP)
        try:
            rename("Pantry")
            expect(gauge).to_have_text("1 behind")
            expect(page.locator("#state")).to_have_text("Neo4j behind")
        finally:
            empty_neo4j.kill()
        try:
            expect(gauge).to_have_text("unreachable")
            rename("Larder")
            expect(page.locator("#alerts")).to_contain_text("It is 2 updates behind")
        finally:
            empty_neo4j.start()
        expect(gauge).to_have_text("current")
        expect(page.locator("#state")).to_have_text("Up to date")
        assert empty_neo4j.run("MATCH (r:Room {name: 'Larder'}) RETURN count(r) AS rooms") == [{"rooms": 1}]
