"""Takes the nested JSON into NetworkX, and finds the shortest way between two rooms.

pix2g export site.json
python networkx_route.py site.json "Office 3" "Kitchen 7"
"""

import json
import sys
from pathlib import Path

import networkx

export, start, goal = sys.argv[1:]
site = json.loads(Path(export).read_bytes())
rooms = [room for building in site["buildings"] for storey in building["storeys"] for room in storey["rooms"]]
names = {room["uid"]: room["name"] for room in rooms}
uids = {name: uid for uid, name in names.items()}
ways = networkx.Graph({room["uid"]: {way["uid"]: way for way in room["leads_to"]} for room in rooms})
print(" > ".join(names[uid] for uid in networkx.shortest_path(ways, uids[start], uids[goal], weight="distance")))
