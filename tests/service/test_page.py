import functools
import http.server
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from pix2g_kg.service.client import Client
from tests.conftest import unavailable
from tests.exporters.buildings import office, saved
from tests.service.rig import mapped, serving

PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("the page is tested in Chromium, which is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a dialog, or a request to anywhere but loopback."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 640}), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def click_in(page, uid, across=0.5, down=0.3):
    box = page.locator(f'[data-uid="{uid}"]').bounding_box()
    page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])


def test_the_plan_shows_storeys_details_queries_and_routes(page, furnished):
    page.goto(furnished.url)
    expect(page.locator("path.Room")).to_have_count(4)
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


def test_an_operator_corrects_and_undoes_and_names_stay_text(page, correctable):
    name = "<img src=x onerror=alert(1)>'})--"
    with Client(correctable.url) as client:
        first, second, third = (client.locate([x, 5])["room"]["uid"] for x in (3, 7, 11))
    page.goto(correctable.url)
    expect(page.locator("#state")).to_have_text("Up to date")
    click_in(page, first)
    page.get_by_label("Name", exact=True).fill(name)
    press(page, "Save")
    expect(page.locator("#details h2")).to_have_text(name)
    expect(page.locator("#toast")).to_have_text("Saved.")
    press(page, "Mark no-go")
    expect(page.locator(".no-go")).to_have_count(1)
    click_in(page, second)
    press(page, "Merge…")
    click_in(page, third)
    expect(page.locator("path.Room")).to_have_count(3)
    expect(page.locator("#toast")).to_have_text("Merged the rooms.")
    click_in(page, first)
    press(page, "Split…")
    click_in(page, first, 0.1, 0.5)
    click_in(page, first, 0.9, 0.5)
    expect(page.locator("path.Room")).to_have_count(4)
    press(page, "Corrections", "tab")
    expect(page.locator("#corrections .item")).to_have_count(4)
    expect(page.locator("#corrections .item").last).to_contain_text(name)
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator("path.Room")).to_have_count(3)
    expect(page.locator("main img, aside img")).to_have_count(0)


def test_the_page_asks_for_each_token_when_it_needs_it(page, tmp_path):
    with serving(mapped(tmp_path / "site"), PIX2G_READ_TOKEN="reader", PIX2G_WRITE_TOKEN="writer") as server:
        page.goto(server.url)
        page.fill("#token", "reader")
        press(page, "Continue")
        expect(page.locator("#state")).to_have_text("Up to date")
        page.locator("#listing .item").first.click()
        press(page, "Mark no-go")
        expect(page.locator("#login")).to_contain_text("write token")
        page.fill("#token", "writer")
        press(page, "Continue")
        expect(page.locator(".no-go")).to_have_count(1)


def test_the_demo_grows_on_the_page_without_a_reload(page, tmp_path):
    with serving(
        tmp_path / "site", "--serve", "--storeys", "1", "--rooms", "4", "--speed", "15", command="demo"
    ) as server:
        page.goto(server.url)
        server.wait_for("Finished mapping")
        with Client(server.url) as client:
            expect(page.locator("#plan")).to_have_attribute("data-delta", str(client.status()["last_delta"]))
            for label in ("Room", "Object", "Door", "Wall"):
                expect(page.locator(f"path.{label}")).to_have_count(client.find(label)["total"])
            expect(page.locator(".trail")).to_have_count(1)
            things = client.find("objects")["total"]
        page.fill("#filter", "chair")
        page.locator("#listing .item").first.click()
        press(page, "Delete as false")
        expect(page.locator("path.Object")).to_have_count(things - 1)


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
