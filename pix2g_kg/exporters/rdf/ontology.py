"""Derives the ontology and the SHACL shapes from the schema: `python -m pix2g_kg.exporters.rdf.ontology FOLDER`."""

from __future__ import annotations

import sys
from pathlib import Path

from pix2g_kg.exporters.global_ids import WITHOUT_GLOBAL_ID
from pix2g_kg.exporters.rdf import terms
from pix2g_kg.exporters.rdf.resources import IRI, Resources, Value
from pix2g_kg.exporters.rdf.syntax import turtle
from pix2g_kg.schema.model import LABELS, RELATIONSHIPS, Property

_PREFIXES = terms.PREFIXES | {
    "owl": "http://www.w3.org/2002/07/owl#",
    "sh": "http://www.w3.org/ns/shacl#",
    "shape": "urn:pix2g:shapes#",
}
_CLASSES = {
    "p2g:Object": (LABELS["Object"].meaning, "bot:Element"),
    "p2g:Opening": ("A gap between rooms that has no door leaf", "bot:Element"),
    "p2g:Scene": (LABELS["Scene"].meaning, "prov:Activity"),
    "p2g:Place": (LABELS["Place"].meaning, "prov:Location"),
    "p2g:Passage": ("The shortest way from one room into the next, in one direction", None),
}
"""Our own classes, each with its meaning and its superclass. Labels of ours that are not listed are added."""
_PASSAGE = {
    "p2g:from": ("The room that a passage leaves", "bot:Space"),
    "p2g:to": ("The room that a passage enters", "bot:Space"),
    "p2g:via": ("The door, opening or stair that a passage goes through", "bot:Element"),
}
_REQUIRED = {"uid", "site", "name", "type", "x", "y", "z", "area", "elevation", "level", "height", "width", "thickness"}
_RATIOS = ("confidence", "explored")


def _links(**values: str | None) -> dict[str, list[Value]]:
    """`rdfs_range="bot:Space"` is the statement `rdfs:range bot:Space`."""
    return {name.replace("_", ":"): [Value(value, IRI)] for name, value in values.items() if value}


def _described(kind: str, name: str, meaning: str, **links: str | None) -> dict[str, list[Value]]:
    words = {"rdfs:label": [Value(name.removeprefix("p2g:"))], "rdfs:comment": [Value(meaning)]}
    return _links(a=kind) | words | _links(**links)


def ontology() -> str:
    about = "The terms that pix2g adds to BOT, BEO, RealEstateCore, GeoSPARQL, SOSA and PROV."
    found: Resources = {"urn:pix2g:ontology": _described("owl:Ontology", "pix2g", about)}
    for name, (meaning, parent) in _own_classes().items():
        found[name] = _described("owl:Class", name, meaning, rdfs_subClassOf=parent)
    for kind, name in terms.LINKS.items():
        if name.startswith("p2g:"):
            found[name] = _described("owl:ObjectProperty", name, RELATIONSHIPS[kind].meaning)
    for name, (meaning, target) in _PASSAGE.items():
        found[name] = _described("owl:ObjectProperty", name, meaning, rdfs_range=target)
    for name, uses in _property_uses().items():
        term = terms.term(name)
        if term.startswith("p2g:") and name not in terms.IN_GEOMETRY and term not in found:
            meaning = " ".join(_sentence(spec, labels) for spec, labels in uses.items())
            datatype = terms.datatype(next(iter(uses)))
            found[term] = _described("owl:DatatypeProperty", term, meaning, rdfs_range=datatype)
    return turtle(found, _PREFIXES)


def _own_classes() -> dict[str, tuple[str, str | None]]:
    classes = dict(_CLASSES)
    for label, (own, *general) in terms.CLASSES.items():
        if own.startswith("p2g:") and own not in classes:
            classes[own] = LABELS[label].meaning, general[0] if general else None
    return classes


def _property_uses() -> dict[str, dict[Property, list[str]]]:
    """For each property name, its meanings and the labels that have each. A 'height' means several things."""
    tables = {label: about.properties for label, about in LABELS.items()}
    tables["Passage"] = RELATIONSHIPS["LEADS_TO"].properties
    uses: dict[str, dict[Property, list[str]]] = {"global_id": {Property("string", "GlobalId in the IFC export"): []}}
    for label, properties in tables.items():
        for name, spec in properties.items():
            uses.setdefault(name, {}).setdefault(spec, []).append(label)
    return uses


def _sentence(spec: Property, labels: list[str]) -> str:
    subject = f"{', '.join(labels)}: " if 0 < len(labels) < len(LABELS) else ""
    if spec.unit == "s":
        return f"{subject}{spec.meaning.partition(',')[0]}; absent where the input had no clock."
    unit = f" ({spec.unit})" if spec.unit else ""
    return f"{subject}{spec.meaning}{unit}."


def shacl_shapes() -> str:
    found: Resources = {}

    def constrain(label: str, path: str, least: int, most: int | None, **links: str) -> dict[str, list[Value]]:
        """Adds a rule to the label's shape: `path` has from `least` to `most` values. Returns the rule."""
        shape = found.setdefault(f"shape:{label}", _links(a="sh:NodeShape") | {"sh:property": []})
        name = f"shape:{label}-{path.partition(':')[2]}"
        shape["sh:property"].append(Value(name, IRI))
        rule = found[name] = _links(a="sh:PropertyShape", sh_path=path, **links)
        counts = {"sh:minCount": least, "sh:maxCount": most}
        rule |= {limit: [Value(str(count), "xsd:integer")] for limit, count in counts.items() if count}
        return rule

    for label, about in LABELS.items():
        for name, spec in about.properties.items():
            if name not in terms.IN_GEOMETRY:
                least = 1 if name in _REQUIRED else 0
                most = None if spec.kind == "strings" else 1
                rule = constrain(label, terms.term(name), least, most, sh_datatype=terms.datatype(spec))
                if name in _RATIOS:
                    rule["sh:minInclusive"] = [Value("0", "xsd:integer")]
                    rule["sh:maxInclusive"] = [Value("1", "xsd:integer")]
        constrain(label, "geo:hasGeometry", 1, 1, sh_class="geo:Geometry")
        if label not in WITHOUT_GLOBAL_ID:
            constrain(label, "p2g:globalId", 1, 1)["sh:pattern"] = [Value("^[0-3][0-9A-Za-z_$]{21}$")]
        targets = [terms.CLASSES[label][0]]
        if label == "Door":
            targets.append("p2g:Opening")
        found[f"shape:{label}"]["sh:targetClass"] = [Value(target, IRI) for target in targets]
    for label, part in (("Site", "Building"), ("Building", "Storey"), ("Storey", "Room")):
        constrain(label, terms.PARTS[part], 0, None, sh_class=terms.CLASSES[part][0])
    for link in ("bot:adjacentZone", "p2g:leadsTo"):
        constrain("Room", link, 0, None, sh_class="bot:Space")
    for link in ("bot:adjacentElement", "bot:containsElement"):
        constrain("Room", link, 0, None, sh_class="bot:Element")
    constrain("Geometry", "geo:asWKT", 1, 1, sh_datatype="geo:wktLiteral")["sh:pattern"] = [Value("^<[^>]+> ")]
    for link, (_, kind) in _PASSAGE.items():
        constrain("Passage", link, 1, 1, sh_class=kind)
    found["shape:Geometry"] |= _links(sh_targetClass="geo:Geometry")
    found["shape:Passage"] |= _links(sh_targetClass="p2g:Passage")
    found["shape:Space"] = _links(a="sh:NodeShape", sh_class="bot:Space")
    found["shape:Element"] = _links(a="sh:NodeShape", sh_targetClass="bot:Element", sh_not="shape:Space")
    return turtle(found, _PREFIXES)


FILES = {"ontology.ttl": ontology, "shapes.ttl": shacl_shapes}

if __name__ == "__main__":
    for file_name, derive in FILES.items():
        Path(sys.argv[1], file_name).write_bytes(derive().encode())
