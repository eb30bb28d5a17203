"""Turtle and JSON-LD, written straight from the resources, since a triple store would take ten times as long."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from pix2g_kg.exporters.rdf.resources import IRI, Resources, Value, resources
from pix2g_kg.exporters.rdf.terms import PREFIXES
from pix2g_kg.schema.graph import Graph


def write_turtle(graph: Graph, path: Path) -> None:
    path.write_bytes(turtle(resources(graph)).encode())


def turtle(found: Resources, prefixes: dict[str, str] = PREFIXES) -> str:
    def name(iri: str) -> str:
        return iri if iri.partition(":")[0] in prefixes else f"<{iri}>"

    def written(value: Value) -> str:
        if value.datatype == IRI:
            return name(value.text)
        if value.datatype in ("xsd:integer", "xsd:boolean"):
            return value.text
        quoted = msgspec.json.encode(value.text).decode()  # Turtle's escapes include JSON's.
        return quoted if value.datatype == "xsd:string" else f"{quoted}^^{value.datatype}"

    blocks = ["\n".join(f"@prefix {prefix}: <{iri}> ." for prefix, iri in prefixes.items())]
    for subject, predicates in found.items():
        lines = (f"{predicate} {', '.join(map(written, values))}" for predicate, values in predicates.items() if values)
        blocks.append(f"{name(subject)} " + " ;\n    ".join(lines) + " .")
    return "\n\n".join(blocks) + "\n"


def write_json_ld(graph: Graph, path: Path) -> None:
    def written(value: Value) -> Any:
        if value.datatype == IRI:
            return {"@id": value.text}
        return value.text if value.datatype == "xsd:string" else {"@value": value.text, "@type": value.datatype}

    nodes = []
    for subject, predicates in resources(graph).items():
        node: dict[str, Any] = {"@id": subject, "@type": [value.text for value in predicates.pop("a")]}
        for predicate, values in predicates.items():
            node[predicate] = written(values[0]) if len(values) == 1 else [written(value) for value in values]
        nodes.append(node)
    path.write_bytes(msgspec.json.format(msgspec.json.encode({"@context": PREFIXES, "@graph": nodes}), indent=1))
