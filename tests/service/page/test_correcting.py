"""Each correction by pointing and clicking. `correctable` has rooms around x = 3, 7 and 11, with doors at y = 3."""

import math
import re

import pytest
from playwright.sync_api import expect

import pix2g_kg
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.service.client import Client
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import write_map
from tests.service.page.pointing import click_at, kinds_made, press, told, visit
from tests.service.rig import mapped, serving


def test_rooms_are_renamed_closed_merged_split_and_deleted_and_names_stay_text(page, correctable):
    name = "<img src=x onerror=alert(1)>'})--"
    visit(page, correctable)
    rooms, walls = page.locator("#world path.Room"), page.locator("#world path.Wall")
    click_at(page, 3, 6)
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Note").fill("Wet floor")
    page.get_by_label("Tags").fill("lab, cold")
    press(page, "Save")
    told(page, "Saved.")
    expect(page.locator("#details h2")).to_have_text(name)
    press(page, "Mark no-go")
    expect(page.locator("#world .no-go")).to_have_count(1)

    click_at(page, 7, 6)
    for tool in ("Merge…", "Split…"):
        press(page, tool)
        press(page, "Cancel")
    press(page, "Merge…")
    click_at(page, 11, 6)
    told(page, "Merged")
    expect(rooms).to_have_count(3)
    before = walls.count()
    press(page, "Split…")
    page.get_by_label("With a wall").check()
    click_at(page, 6, 5)
    click_at(page, 12, 5.1)
    told(page, "Split")
    expect(rooms).to_have_count(4)
    assert walls.count() > before
    click_at(page, 8, 6.2)
    press(page, "Delete as false")
    expect(rooms).to_have_count(3)
    press(page, "Undo")
    expect(rooms).to_have_count(4)

    press(page, "Site", "tab")
    page.fill("#filter", "cold")
    expect(page.locator("#listing .item .name")).to_have_text([name])
    press(page, "Corrections", "tab")
    expect(page.locator("#corrections .item").last).to_contain_text(name)
    page.locator("#corrections").get_by_role("button", name="Undo").first.dblclick(delay=150)
    expect(rooms).to_have_count(3)
    assert kinds_made(correctable) == ["rename", "annotate", "nogo", "merge"]
    expect(page.locator("main img, aside img")).to_have_count(0)


def test_a_wall_is_deleted_and_drawn_again(page, correctable):
    visit(page, correctable)
    walls = page.locator("#world path.Wall")
    before = walls.count()
    click_at(page, 7, 0.95)
    press(page, "Delete as false")
    expect(walls).to_have_count(before - 1)
    press(page, "Add wall")
    click_at(page, 1.6, 1.2)
    click_at(page, 12.4, 0.9)
    told(page, "Added a wall")
    expect(walls).to_have_count(before)


def test_doors_and_places_are_added_set_and_deleted(page, correctable):
    visit(page, correctable)
    doors = page.locator("#world path.Door")
    press(page, "Add door")
    page.get_by_label("Width (m)", exact=True).fill("1.2")
    click_at(page, 5.05, 5)
    told(page, "Added a door")
    expect(doors).to_have_count(4)
    click_at(page, 5, 5)
    expect(page.locator("#facts")).to_contain_text("1.2 m")
    press(page, "Locked")
    expect(page.locator("#world .locked")).to_have_count(1)
    click_at(page, 11, 3)
    press(page, "Delete as false")
    expect(doors).to_have_count(3)

    press(page, "Add place")
    page.keyboard.type("Dock A")
    click_at(page, 3, 5)
    click_at(page, 3, 6)
    told(page, "Added Dock A")
    expect(page.locator(".label.place")).to_have_text("Dock A")
    with Client(correctable.url) as client:
        (place,) = client.query("MATCH (p:Place) RETURN p.type AS type, p.x AS x, p.yaw AS yaw")["rows"]
    assert place == {"type": "dock", "x": pytest.approx(3, abs=0.05), "yaw": pytest.approx(math.pi / 2, abs=0.05)}
    click_at(page, 3, 5)
    press(page, "Delete")
    expect(page.locator("#world path.Place")).to_have_count(0)


def test_a_lift_is_added_by_a_click_on_each_storey(page, tmp_path):
    maps = write_map(tmp_path / "ground"), write_map(tmp_path / "first", rooms=2)
    pix2g_kg.build(*maps, db=tmp_path / "site", level=[0, 1], settings={"segmenter": "classical"})
    with serving(tmp_path / "site") as server:
        visit(page, server)
        press(page, "Add lift")
        click_at(page, 3, 6)
        expect(page.locator("#prompt")).to_contain_text("Level 1")
        click_at(page, 3, 6)
        press(page, "Done")
        told(page, "Added a lift")
        expect(page.locator("path.Stair")).to_have_count(1)


def test_saving_says_what_was_saved_and_does_it_once(page, correctable):
    visit(page, correctable)
    click_at(page, 3, 6)
    name, kind = page.get_by_label("Name", exact=True), page.get_by_label("Type", exact=True)
    name.fill("Pantry")
    kind.fill("x" * 201)
    press(page, "Save")
    expect(page.locator("#details .problem")).to_contain_text("Nothing was saved.")
    expect(page.locator("#toast")).to_be_hidden()
    expect(name).to_have_value("Pantry")
    kind.fill("kitchen")
    page.get_by_role("button", name="Save").dblclick()
    told(page, "Saved.")
    assert kinds_made(correctable) == ["retype", "rename"]
    kind.fill("office")
    name.fill(" ")
    press(page, "Save")
    expect(page.locator("#details .problem")).to_contain_text("Only the type was saved.")


def test_a_mistyped_write_token_costs_no_other(page, tmp_path):
    def give(token):
        page.fill("#token", token)
        press(page, "Continue")

    with serving(mapped(tmp_path / "site"), PIX2G_READ_TOKEN="reader", PIX2G_WRITE_TOKEN="writer") as server:
        page.goto(server.url)
        press(page, "Cancel")
        expect(page.locator("#state")).to_have_text("Token needed")
        press(page, "Enter token")
        give("reader")
        page.locator("#listing .item").first.click()
        press(page, "Mark no-go")
        expect(page.locator("#login")).to_contain_text("Corrections need the write token")
        give("wrong")
        expect(page.locator("#login")).to_contain_text("not accepted")
        press(page, "Cancel")
        told(page, "This needs the write token")
        visit(page, server)
        expect(page.locator("#state")).to_have_text("Up to date")
        page.locator("#listing .item").first.click()
        press(page, "Mark no-go")
        give("writer")
        expect(page.locator("#world .no-go")).to_have_count(1)


def test_the_review_leads_from_a_doubt_to_its_remedy(page, tmp_path):
    with SiteFolder.open(mapped(tmp_path / "site"), write=True) as folder:
        missed = folder.graph().labelled("Door")[0].uid
        folder.commit([GraphDelta(site=folder.site, seq=folder.last_seq() + 1, time=0, removed_nodes=(missed,))], {})
    with serving(tmp_path / "site") as server:
        visit(page, server)
        press(page, "Review", "tab")
        expect(page.locator("#review h3")).to_have_text(["Rooms that cannot be reached (1)", "Gaps in walls (1)"])
        page.locator("#review .item").first.click()
        press(page, "Dismiss")
        expect(page.locator("#review")).to_contain_text("Show 1 dismissed")
        page.locator("#review .item").click()
        press(page, "Add a door here")
        expect(page.locator("#review")).to_have_text(re.compile("Nothing stands out.*same.$"))
        expect(page.locator("#world path.Door")).to_have_count(3)
