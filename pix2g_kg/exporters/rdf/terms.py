"""Which RDF term stands for each label, property and relationship of the graph.

The tables name the terms that we borrow from public vocabularies. Anything else in the schema gets a term of our own
under `p2g:`, so a new label or relationship needs no entry here.
"""

from __future__ import annotations

from functools import cache

from pix2g_kg.schema.model import LABELS, RELATIONSHIPS, Property

PREFIXES = {
    "p2g": "urn:pix2g:ontology#",
    "bot": "https://w3id.org/bot#",
    "beo": "https://pi.pauwel.be/voc/buildingelement#",
    "rec": "https://w3id.org/rec#",
    "geo": "http://www.opengis.net/ont/geosparql#",
    "sosa": "http://www.w3.org/ns/sosa/",
    "prov": "http://www.w3.org/ns/prov#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}

_KNOWN_CLASSES = {
    "Site": ("bot:Site",),
    "Building": ("bot:Building",),
    "Storey": ("bot:Storey",),
    "Room": ("bot:Space", "rec:Room"),
    "Scene": ("p2g:Scene", "prov:Activity"),
    "Object": ("p2g:Object", "bot:Element"),
    "Place": ("p2g:Place",),
    "Door": ("beo:Door", "bot:Element"),
    "Wall": ("beo:Wall", "bot:Element"),
    "Window": ("beo:Window", "bot:Element"),
    "Stair": ("beo:Stair", "bot:Element"),
    "Robot": ("sosa:Platform", "prov:Agent"),
}


def _classes(label: str) -> tuple[str, ...]:
    if label in _KNOWN_CLASSES:
        return _KNOWN_CLASSES[label]
    return f"p2g:{label}", "bot:Zone" if LABELS[label].role == "space" else "bot:Element"


CLASSES = {label: _classes(label) for label in LABELS}
"""The first class of each label is that label's alone. The rest are more general."""

CLASSES_OF_TYPES = {
    "Room": {
        "office": "rec:Office",
        "meeting room": "rec:ConferenceRoom",
        "classroom": "rec:Classroom",
        "kitchen": "rec:CookingRoom",
        "dining room": "rec:DiningRoom",
        "living room": "rec:LivingRoom",
        "bedroom": "rec:Bedroom",
        "bathroom": "rec:Bathroom",
        "storage room": "rec:Storage",
        "corridor": "rec:Hallway",
        "lobby": "rec:Lobby",
        "stairwell": "rec:Stairwell",
        "garage": "rec:Garage",
        "workshop": "rec:Workshop",
        "laboratory": "rec:Laboratory",
    },
    "Object": {
        "chair": "rec:Chair",
        "table": "rec:Table",
        "desk": "rec:Desk",
        "sofa": "rec:Sofa",
        "bed": "rec:Bed",
        "cabinet": "rec:StorageCabinet",
        "shelf": "rec:Bookcase",
        "lamp": "rec:Lamp",
        "bin": "rec:WasteBasket",
    },
}

PARTS = {
    "Building": "bot:hasBuilding",
    "Storey": "bot:hasStorey",
    "Room": "bot:hasSpace",
    "Scene": "^prov:atLocation",
    "Place": "^prov:atLocation",
}
"""CONTAINS, by the label of what is contained; the rest are `bot:containsElement`."""
_KNOWN_LINKS = {
    "CONTAINS": "bot:containsElement",
    "CONNECTS": "^bot:adjacentElement",
    "ADJACENT_TO": "bot:adjacentZone",
    "BOUNDS": "^bot:adjacentElement",
    "HOSTS": "bot:hasSubElement",
    "WINDOW_OF": "^bot:adjacentElement",
    "LOCATED_IN": "prov:atLocation",
}
"""A caret marks a term that points the other way."""

IN_GEOMETRY = ("footprint", "axis")
_BORROWED = {"name": "rdfs:label", "area": "geo:hasMetricArea"}
_DATATYPES = {"float": "xsd:double", "integer": "xsd:integer", "boolean": "xsd:boolean"}


@cache
def term(name: str) -> str:
    """'floor_z' is 'p2g:floorZ'."""
    first, *rest = name.split("_")
    return _BORROWED.get(name) or f"p2g:{first}{''.join(word.capitalize() for word in rest)}"


LINKS = {kind: _KNOWN_LINKS.get(kind) or term(kind.lower()) for kind in RELATIONSHIPS}


def datatype(spec: Property) -> str:
    return "xsd:dateTime" if spec.unit == "s" else _DATATYPES.get(spec.kind, "xsd:string")
