"""Runs a SPARQL query on a Turtle export.

pix2g export site.ttl
python ask_sparql.py site.ttl sparql/room_inventory.rq "name=Office 3"
"""

import sys
from pathlib import Path

from rdflib import Graph, Literal

export, query, *given = sys.argv[1:]
bindings = {name: Literal(value) for name, value in (pair.split("=", 1) for pair in given)}
for row in Graph().parse(export).query(Path(query).read_text(), initBindings=bindings):
    print(*row, sep="\t")
