import functools
import http.server
import io
import threading

import numpy as np
import pytest
import shapely
from PIL import Image
from playwright.sync_api import expect

from pix2g_kg.service.client import Client
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder
from tests.exporters.buildings import change, office, saved
from tests.service.page.pointing import click_at, click_in, on_screen, press, visit
from tests.service.rig import serving


def test_the_plan_shows_storeys_details_queries_and_routes(page, furnished):
    page.goto(furnished.url)
    expect(page.locator("#world path.Room")).to_have_count(4)
    expect(page.locator("g.Robot")).to_have_count(1)
    expect(page.locator("#state")).to_have_text("Read-only")
    press(page, "Storey 2")
    expect(page.locator("g.Robot")).to_have_count(0)
    click_in(page, "s1:room:8")
    expect(page.locator("#details h2")).to_have_text("Room 8")
    expect(page.locator("#details")).to_contain_text("18.24 m²")

    press(page, "Query", "tab")
    press(page, "Run")
    expect(page.locator("#rows")).to_contain_text("4 rows · 4 lit on the plan")
    expect(page.locator(".mark.hit")).to_have_count(2)
    page.fill("#cypher", "MATCH (r:Rom) RETURN r")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#rows .problem")).to_contain_text("Did you mean 'Room'")

    press(page, "Route", "tab")
    click_in(page, "s1:room:6")
    click_in(page, "s1:room:8")
    expect(page.locator("#way .item")).to_have_text(["Room 6", "Room 5", "Room 8"])
    expect(page.locator(".way.here")).to_have_count(1)

    press(page, "Download")
    with page.expect_download() as download:
        page.get_by_role("button", name=".csv").click()
    assert "Room 8" in download.value.path().read_text()


def test_a_site_far_from_the_origin_pans_and_zooms(page, tmp_path):
    with serving(saved(office(origin=(500_000.0, 5_800_000.0)), tmp_path / "site"), "--read-only") as server:
        page.goto(server.url)
        room = page.locator('[data-uid="s1:room:2"]')
        expect(room).to_be_visible()
        before = room.bounding_box()
        assert before["width"] / before["height"] == pytest.approx(3.8 / 4.8, abs=0.02)
        page.mouse.move(300, 300)
        page.mouse.down()
        page.mouse.move(340, 310, steps=2)
        page.mouse.up()
        assert room.bounding_box()["x"] == pytest.approx(before["x"] + 40, abs=1)
        press(page, "Zoom in")
        assert room.bounding_box()["width"] == pytest.approx(1.4 * before["width"], rel=0.03)
        press(page, "Fit")
        assert room.bounding_box() == pytest.approx(before)


def test_the_measurements_lie_under_their_walls_and_have_a_switch(page, correctable):
    def darkness(x, y):
        column, row = on_screen(page, x, y)
        picture = page.screenshot(clip={"x": column, "y": row, "width": 1, "height": 1})
        return 255 - Image.open(io.BytesIO(picture)).convert("L").getpixel((0, 0))

    visit(page, correctable)
    expect(page.locator("#world image")).to_have_count(2)
    page.locator("#Wall-layer").evaluate("layer => layer.remove()")
    assert darkness(9, 6) > 150 > 50 > darkness(8, 6)
    page.get_by_label("Opacity").fill("0.3")
    assert 50 < darkness(9, 6) < 120
    page.get_by_label("Measured").uncheck()
    assert darkness(9, 6) < 50
    press(page, "Download")
    page.get_by_label("Show the measurements").check()
    with page.expect_download() as download:
        page.get_by_role("button", name=".svg").click()
    assert "data:image/png" in download.value.path().read_text()


def test_parameters_get_fields_and_doors_are_found(page, furnished):
    visit(page, furnished)
    page.fill("#filter", "door 3")
    expect(page.locator("#listing .item .name").first).to_have_text("Door 3")
    press(page, "Query", "tab")
    page.fill("#cypher", "MATCH (r:Room {type: $kind}) WHERE r.area > $least AND r.name <> '$no' RETURN r.uid")
    expect(page.locator("#parameters input")).to_have_count(2)
    page.get_by_label("$kind").fill("office")
    page.get_by_label("$least").fill("10")
    press(page, "Run")
    expect(page.locator("#rows")).to_contain_text("4 rows")
    press(page, "Route", "tab")
    page.fill("#goal", "cup")
    expect(page.locator("#names option")).to_have_count(6)


def test_an_object_shows_its_photograph(page, tmp_path):
    Image.new("RGB", (40, 30), "red").save(jpeg := io.BytesIO(), "JPEG")
    name = records.look_name("s1:object:1")
    look = records.Look(1, name, "model", np.ones(4, np.float16), weight=1.0, quality=1.0, photo=1)
    stored = {name: look, records.photo_name(1): jpeg.getvalue()}
    db = saved(change(office(), "s1:object:1", colour="red"), tmp_path / "site")
    with SiteFolder.open(db, write=True) as folder:
        folder.commit([], {key: records.encode(key, value) for key, value in stored.items()})
    with serving(db, "--read-only") as server:
        visit(page, server)
        page.fill("#filter", "red")
        page.locator("#listing .item").click()
        expect(page.locator("#details img")).to_have_js_property("naturalWidth", 40)


def test_a_click_in_explore_asks_from_there(page, correctable):
    visit(page, correctable)
    press(page, "Explore", "tab")
    page.fill("#target", "cup")
    click_at(page, 3, 5)
    expect(page.locator("#next h3").first).to_contain_text("Use the camera")
    expect(page.locator(".label.pin").first).to_have_text("Use the camera here")


@pytest.mark.parametrize(("width", "height"), [(360, 640), (740, 360), (768, 1024), (1024, 768)])
def test_the_page_fits_phones_and_tablets_and_labels_keep_apart(page, correctable, width, height):
    with Client(correctable.url) as client:
        client.rename(client.locate([7, 5])["room"]["uid"], "The very long lecture theatre of the east wing 12")
    page.set_viewport_size({"width": width, "height": height})
    visit(page, correctable)
    expect(page.locator(".label.name", has_text="… 12")).to_have_count(1)
    expect(page.locator("#measurements")).to_be_visible()
    for selector in ("header > button, #state, [role=tab], .edge button, .edge input", ".label.name"):
        found = filter(None, (each.bounding_box() for each in page.locator(selector).all()))
        boxes = [shapely.box(b["x"], b["y"], b["x"] + b["width"], b["y"] + b["height"]) for b in found]
        assert shapely.box(0, 0, width, height).covers(boxes).all()
        assert shapely.union_all(boxes).area == pytest.approx(shapely.area(boxes).sum())


def test_the_demo_grows_on_the_page_without_a_reload(page, tmp_path):
    with serving(
        tmp_path / "site", "--serve", "--storeys", "1", "--rooms", "4", "--speed", "15", command="demo"
    ) as server:
        page.goto(server.url)
        server.wait_for("Finished mapping")
        with Client(server.url) as client:
            expect(page.locator("#plan")).to_have_attribute("data-delta", str(client.status()["last_delta"]))
            for label in ("Room", "Object", "Door", "Wall"):
                expect(page.locator(f"#world path.{label}")).to_have_count(client.find(label)["total"])
            expect(page.locator("#world .trail")).to_have_count(1)
            things = client.find("objects")["total"]
        page.fill("#filter", "chair")
        page.locator("#listing .item").first.click()
        press(page, "Delete as false")
        expect(page.locator("#world path.Object")).to_have_count(things - 1)


def test_the_3d_view_plays_the_scene_with_no_internet(page, furnished):
    page.goto(furnished.url)
    with page.expect_console_message(lambda message: "File loaded" in message.text):
        press(page, "3-D")
    expect(page.frame_locator("iframe").locator("canvas").first).to_be_attached()


def test_a_page_from_another_origin_can_neither_read_nor_write(page, correctable, tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with Client(correctable.url) as client, http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        attempt = "([url, options]) => fetch(url, options).then((reply) => reply.text(), () => '')"
        body = f'{{"uid": "{client.locate([3, 5])["room"]["uid"]}", "name": "No"}}'
        assert page.evaluate(attempt, [f"{correctable.url}/v1/changes", {}]) == ""
        page.evaluate(attempt, [f"{correctable.url}/v1/rename", {"method": "POST", "mode": "no-cors", "body": body}])
        other.shutdown()
        assert client.corrections()["corrections"] == []
