"""Which RDF term stands for each label, property and relationship of the graph."""

from __future__ import annotations

from pix2g_kg.schema.model import Property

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

CLASSES = {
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
"""The first class of each label is that label's alone."""
WITHOUT_GLOBAL_ID = ("Scene", "Robot")
"""IFC has no counterpart of these."""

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
LINKS = {
    "CONTAINS": "bot:containsElement",
    "OBSERVED": "p2g:observed",
    "CONNECTS": "^bot:adjacentElement",
    "LEADS_TO": "p2g:leadsTo",
    "ADJACENT_TO": "bot:adjacentZone",
    "BOUNDS": "^bot:adjacentElement",
    "HOSTS": "bot:hasSubElement",
    "WINDOW_OF": "^bot:adjacentElement",
    "RESTS_ON": "p2g:restsOn",
    "LOCATED_IN": "prov:atLocation",
}
"""A caret marks a term that points the other way."""

IN_GEOMETRY = ("footprint", "axis")
_BORROWED = {"name": "rdfs:label", "area": "geo:hasMetricArea"}
_DATATYPES = {"float": "xsd:double", "integer": "xsd:integer", "boolean": "xsd:boolean"}


def term(name: str) -> str:
    """'floor_z' is 'p2g:floorZ'."""
    first, *rest = name.split("_")
    return _BORROWED.get(name) or f"p2g:{first}{''.join(word.capitalize() for word in rest)}"


def datatype(spec: Property) -> str:
    return "xsd:dateTime" if spec.unit == "s" else _DATATYPES.get(spec.kind, "xsd:string")
