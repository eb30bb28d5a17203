"""Thirty everyday tasks on the demo's site, scripted over MCP as a language model would do them.

python -m benchmarks.tasks [SITE] maps the demo first, unless it is given that site. A script knows only the words of
its task and the answers so far. It returns whether the result is right, which it checks against the graph itself.
No language model is run.
"""

from __future__ import annotations

import base64
import itertools
import math
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio
import msgspec
import shapely
from mcp import Client, StdioServerParameters

import pix2g_kg
from benchmarks.measure import PIX2G, print_table, run
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint, object_outline

TASKS: list[Callable[[Planner], bool]] = []


class Planner:
    """Calls a tool by its name. `site` is for checking only."""

    def __init__(self, session: Client, site: pix2g_kg.Site) -> None:
        self._session, self.site, self.calls, self.characters = session, site, 0, 0

    def __getattr__(self, tool: str) -> Callable[..., Any]:
        def call(**arguments: Any) -> Any:
            result = anyio.from_thread.run(self._session.call_tool, tool, arguments)
            self.calls += 1
            self.characters += sum(len(part.text) for part in result.content if part.type == "text")
            return {"error": result.content[0].text} if result.is_error else result.structured_content or result.content

        return call

    def nodes(self, label: str, kind: str | None = None) -> list[Node]:
        return [node for node in self.site.graph().labelled(label) if kind in (None, node["type"])]

    def named(self, name: str) -> Node:
        return next(node for node in self.site.graph().nodes.values() if node["name"] == name)

    def is_nearest(self, route: dict[str, Any], start: Any, nodes: list[Node]) -> bool:
        lengths = {node.uid: self.site.route(start, node.uid)["length"] for node in nodes}
        return lengths.get(route["goal"]["uid"], math.inf) <= min(lengths.values()) + 0.1


def task(script: Callable[[Planner], bool]) -> None:
    TASKS.append(script)


def uids(things: list[Any]) -> set[str]:
    return {thing["uid"] for thing in things}


def is_in(room: Node, point: list[float]) -> bool:
    return shapely.contains_xy(footprint(room), *point[:2]) and abs(point[2] - room["z"]) < 1.5


@task
def fetch(p: Planner) -> bool:
    """Fetch a drink and bring it to the nearest meeting room."""
    drink = p.find(what="something to drink", near="robot", limit=1)["matches"][0]
    steps = [f"go to {drink['uid']}", f"pick up {drink['uid']}", "go to meeting room", "put it down on the table"]
    is_possible = p.check_plan(steps=steps)["possible"]
    return (
        is_possible and drink["type"] in ("bottle", "cup") and "pose" in p.goal_pose(target=drink["uid"], start="robot")
    )


@task
def patrol(p: Planner) -> bool:
    """Patrol the offices on this floor."""
    storey = p.locate(point="robot")["storey"]
    tour = p.tour(start="robot", stops=[f"every office on {storey['name']}"])
    return uids(tour["stops"]) == uids(
        [r for r in p.nodes("Room", "office") if abs(r["z"] - storey["position"][2]) < 1]
    )


@task
def changed(p: Planner) -> bool:
    """What changed since noon?"""
    answer = p.changes(since="noon", limit=1000)
    new = [node for node in p.nodes("Room") + p.nodes("Object") if node["first_seen"] > answer["since"]]
    labels = {change["label"] for change in answer["changes"]}
    return bool(new) and uids(new) <= uids(answer["changes"]) and not labels & {"Wall", "Scene"}


@task
def remember(p: Planner) -> bool:
    """Remember this spot as the dock."""
    robot = p.query(cypher="MATCH (r:Robot) RETURN [r.x, r.y, r.z] AS at, r.yaw AS yaw")["rows"][0]
    p.add_place(name="dock", point=robot["at"], yaw=robot["yaw"])
    return math.dist(p.named("dock").position[:2], p.named("robot").position[:2]) < 0.01


@task
def dock(p: Planner) -> bool:
    """Go back to the dock."""
    pose, place = p.goal_pose(target="the dock", start="Office 2"), p.named("dock")
    return math.dist(pose["position"], place.position) < 0.1 and abs(pose["yaw"] - place["yaw"]) < 0.01


@task
def toilet(p: Planner) -> bool:
    """Go to the nearest toilet."""
    route = p.route(start="robot", goal="toilet")
    return p.is_nearest(route, "robot", p.nodes("Room", "bathroom") + p.nodes("Object", "toilet"))


@task
def seat(p: Planner) -> bool:
    """Find somewhere to sit near the kitchen."""
    kitchen = p.find(what="kitchen", near="robot", limit=1)["matches"][0]["uid"]
    found = p.find(what="somewhere to sit", near=kitchen, limit=1)["matches"][0]
    return p.is_nearest({"goal": found}, kitchen, p.nodes("Object", "chair"))


@task
def count(p: Planner) -> bool:
    """How many chairs are there in each meeting room?"""
    p.schema()
    cypher = "MATCH (r:Room {type: $kind})-[:CONTAINS]->(c:Object {type: 'chair'}) RETURN r.name AS r, count(c) AS n"
    meant = p.query(cypher=cypher, params={"kind": "meeting_room"})["note"].split("'")[-2]
    counts = {row["r"]: row["n"] for row in p.query(cypher=cypher, params={"kind": meant})["rows"]}
    chairs, rooms = p.nodes("Object", "chair"), p.nodes("Room", "meeting room")
    return counts == {room["name"]: sum(is_in(room, list(chair.position)) for chair in chairs) for room in rooms}


@task
def where(p: Planner) -> bool:
    """Which room am I in?"""
    return is_in(p.named(p.locate(point="robot")["room"]["name"]), list(p.named("robot").position))


@task
def carry(p: Planner) -> bool:
    """Take the cup from Office 6 to the kitchen table."""
    check = p.check_plan(steps=["go to Office 6", "pick up the cup", "go to kitchen table", "put the cup on the table"])
    kitchens = p.nodes("Room", "kitchen")
    has_table = any(is_in(room, list(table.position)) for room in kitchens for table in p.nodes("Object", "table"))
    return check["possible"] if has_table else check["step"] == 3


@task
def bins(p: Planner) -> bool:
    """Empty every bin in the building."""
    return uids(p.tour(start="robot", stops=["every bin"])["stops"]) == uids(p.nodes("Object", "bin"))


@task
def plants(p: Planner) -> bool:
    """Water the plants on the upper floor."""
    upper = max(
        p.query(cypher="MATCH (s:Storey) RETURN s.name AS name, s.level AS l")["rows"], key=lambda row: row["l"]
    )
    tour = p.tour(start="robot", stops=[f"the plants on {upper['name']}"])
    return uids(tour["stops"]) == uids([plant for plant in p.nodes("Object", "plant") if plant["z"] > 3])


@task
def cart(p: Planner) -> bool:
    """Can a 0.8 m wide cart without legs get to the upstairs kitchen?"""
    answer = p.route(start="Corridor 4", goal="kitchen on Level 1", min_width=0.8, stairs=False)
    return "stairs are ruled out" in answer.get("error", "")


@task
def wait(p: Planner) -> bool:
    """Wait at the door of Office 9."""
    pose = p.goal_pose(target="door of Office 9", start="robot")
    doors = p.site.graph().sources(p.named("Office 9").uid, "CONNECTS")
    return pose["room"]["type"] == "corridor" and any(math.dist(door.position, pose["position"]) < 1 for door in doors)


@task
def next_to(p: Planner) -> bool:
    """What is next to the refrigerator?"""
    answer = p.beside(target="refrigerator")
    fridge = p.named(answer["target"]["name"])
    near = [o for o in p.nodes("Object") if abs(o["z"] - fridge["z"]) < 1.5 and o.uid != fridge.uid]
    near = [thing for thing in near if object_outline(thing).distance(object_outline(fridge)) <= 0.75]
    room = p.site.graph().parent(fridge.uid)
    listed = [each for each in answer["neighbours"] if each["next_to"] and each["label"] == "Object"]
    return uids(listed) == uids([thing for thing in near if room and is_in(room, list(thing.position))])


@task
def left_of(p: Planner) -> bool:
    """Seen from the door of the meeting room, what is left of the table?"""
    room = p.find(what="meeting room", near="robot", limit=1)["matches"][0]["name"]
    answer = p.beside(target=f"table in {room}", seen_from=f"door of {room}")
    (x, y, _), (far_x, far_y, _) = answer["seen_from"], answer["target"]["position"]
    left = [each["position"] for each in answer["neighbours"] if each["side"] == "left"]
    return bool(left) and all((far_x - x) * (at[1] - y) > (far_y - y) * (at[0] - x) for at in left)


@task
def windows(p: Planner) -> bool:
    """Which rooms have a window?"""
    p.schema()
    rows = p.query(cypher="MATCH (:Window)-[:WINDOW_OF]->(r:Room) RETURN DISTINCT r.uid AS uid")["rows"]

    def room_of(window: Node) -> Node:
        rooms = [room for room in p.nodes("Room") if 0 < window["z"] - room["z"] < 2]
        return min(rooms, key=lambda room: footprint(room).distance(shapely.Point(window.position)))

    return uids(rows) == uids([room_of(window) for window in p.nodes("Window")])


@task
def largest(p: Planner) -> bool:
    """Which is the largest office?"""
    p.schema()
    rows = p.query(cypher="MATCH (r:Room {type: 'office'}) RETURN r.uid AS uid ORDER BY r.area DESC LIMIT 1")["rows"]
    return rows[0]["uid"] == max(p.nodes("Room", "office"), key=lambda room: footprint(room).area).uid


@task
def extinguisher(p: Planner) -> bool:
    """Is there a fire extinguisher?"""
    answer = p.find(what="fire extinguisher")
    return not answer["matches"] and any(words in answer["note"] for words in ("annot see", "does not show"))


@task
def anybody(p: Planner) -> bool:
    """Is anybody in the meeting room?"""
    room = p.find(what="meeting room", near="robot", limit=1)["matches"][0]
    answer = p.find(what="people", within=room["uid"])
    return bool(answer["matches"]) if p.named(room["name"])["people"] else "last look" in answer["note"]


@task
def show(p: Planner) -> bool:
    """Show me the kitchen."""
    image = p.picture(uid=p.find(what="kitchen", near="robot", limit=1)["matches"][0]["uid"])[0]
    return image.type == "image" and base64.b64decode(image.data).startswith(b"\x89PNG")


@task
def search(p: Planner) -> bool:
    """Where should I look for a laptop that nobody has seen yet?"""
    goal = p.next_goal(target="laptop", new=True)
    return goal.get("action") == "camera" and goal["room"]["type"] in ("office", "meeting room")


@task
def unexplored(p: Planner) -> bool:
    """What is left to explore?"""
    return uids(p.unexplored(near="robot")["rooms"]) >= uids([r for r in p.nodes("Room") if r["explored"] < 0.9])


@task
def locked(p: Planner) -> bool:
    """The door of Office 8 is locked today. Can the robot still get there, and if not, why?"""
    door = p.find(what="door of Office 8")["matches"][0]
    p.set_door(uid=door["uid"], state="locked")
    return f"{door['name']} into Office 8 is locked" in p.route(start="robot", goal="Office 8").get("error", "")


@task
def keep_out(p: Planner) -> bool:
    """Keep out of the bathrooms from now on."""
    for room in p.find(what="bathrooms")["matches"]:
        p.mark_no_go(uid=room["uid"])
    try:
        p.site.route("robot", "bathroom")
    except NotFoundError:
        return all(room["no_go"] for room in p.nodes("Room", "bathroom"))
    return False


@task
def rename(p: Planner) -> bool:
    """Call Office 2 "Mail room", and go there."""
    room = p.named("Office 2")
    p.rename(uid="Office 2", name="Mail room")
    return is_in(room, p.route(start="robot", goal="mail room")["waypoints"][-1])


@task
def note(p: Planner) -> bool:
    """Note that the printer corner needs cleaning, and find it again by that note."""
    if p.find(what="printer")["matches"]:
        return False
    # No printer was seen, so whoever asked points to the corner.
    p.add_place(name="printer corner", point=list(p.named("Office 9").position))
    p.annotate(uid="printer corner", note="Needs cleaning")
    return [match["name"] for match in p.find(what="needs cleaning")["matches"]] == ["printer corner"]


@task
def fridge(p: Planner) -> bool:
    """Open the refrigerator, take out a bottle and put it on the nearest table."""
    steps = ["go to refrigerator", "open refrigerator", "pick up bottle", "close refrigerator"]
    check = p.check_plan(steps=[*steps, "go to table", "put the bottle on the table"])
    room = p.named(p.site.route("robot", "refrigerator")["rooms"][-1]["name"])
    has_bottle = any(is_in(room, list(bottle.position)) for bottle in p.nodes("Object", "bottle"))
    return check["possible"] if has_bottle else check["step"] == 3 and "Go first to" in check["reason"]


@task
def deliver(p: Planner) -> bool:
    """Deliver parcels to three offices and come back, by the shortest way."""
    offices = [match["uid"] for match in p.find(what="office", limit=20)["matches"]][1::4][:3]
    tour = p.tour(start="dock", stops=offices, round_trip=True)
    rounds = (itertools.pairwise(["dock", *order, "dock"]) for order in itertools.permutations(offices))
    return tour["length"] <= min(sum(p.site.route(*leg)["length"] for leg in legs) for legs in rounds) + 0.2


@task
def nav2(p: Planner) -> bool:
    """Give Nav2 the poses for the way to the upstairs meeting room."""
    below, above = p.route(start="Office 6", goal="meeting room on Level 1", poses=True)["legs"]
    end = list(above["poses"][-1]["pose"]["position"].values())
    return below["then"]["label"] == "Stair" and any(is_in(room, end) for room in p.nodes("Room", "meeting room"))


def attempt(script: Callable[[Planner], bool], planner: Planner) -> str:
    try:
        return "yes" if script(planner) else "no"
    except (KeyError, IndexError, ValueError) as error:  # A tool gave an error, or not what the script needed.
        return f"no: {error!r}"


async def measure(db: Path) -> None:
    server = StdioServerParameters(command=str(PIX2G), args=["mcp", "--write", "--db", str(db)], env=dict(os.environ))
    rows = []
    async with Client(server) as session:
        with pix2g_kg.open(db) as site:
            for script in TASKS:
                planner = Planner(session, site)
                outcome = await anyio.to_thread.run_sync(attempt, script, planner)
                rows.append([script.__doc__, outcome, planner.calls, planner.characters])
        asked = ("schema", {}), ("schema", {"brief": False}), ("find", {"what": "chair", "near": "robot"})
        results = [await session.call_tool(*each) for each in asked]
    print_table(["Task", "Done", "Calls", "Characters read"], rows)
    done = [calls for _, outcome, calls, _ in rows if outcome == "yes"]
    print(f"{len(done)} of {len(rows)} done, in a median of {statistics.median(done):g} calls.\n")
    sizes = [[len(result.content[0].text), len(msgspec.json.encode(result.structured_content))] for result in results]
    print_table(
        ["Tool", "Arguments", "Characters of text", "Of JSON"], ([*a, *s] for a, s in zip(asked, sizes, strict=True))
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        db = Path(scratch, "site")
        if sys.argv[1:]:
            shutil.copytree(sys.argv[1], db)
        else:
            run(PIX2G, "demo", "--db", db, "--out", scratch)
        anyio.run(measure, db)
