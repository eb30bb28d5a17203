"""The graph as RDF resources, ready for either syntax."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote

import shapely

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.crs import projected_crs
from pix2g_kg.exporters.global_ids import WITHOUT_GLOBAL_ID, global_ids
from pix2g_kg.exporters.rdf import terms
from pix2g_kg.schema.graph import Edge, Graph, Node
from pix2g_kg.schema.model import LABELS, RELATIONSHIPS, Property

IRI = "@id"


class Value(NamedTuple):
    text: str
    datatype: str = "xsd:string"
    """`IRI` for a resource or a class."""


Resources = dict[str, dict[str, list[Value]]]
"""By subject and predicate. The predicate 'a' holds the classes."""


def resources(graph: Graph) -> Resources:
    found: Resources = defaultdict(lambda: defaultdict(list))
    wkt_literal, iri, ids = _wkt_literals(graph), cache(_iri), global_ids(graph)
    has_no_clock = shapes.site_of(graph).props.get("times_made_up", False)
    for node in shapes.in_order(graph.nodes.values()):
        subject = iri(node.uid)
        own = found[subject]
        own["a"] = [Value(name, IRI) for name in _classes(node)]
        if node.label not in WITHOUT_GLOBAL_ID:
            own["p2g:globalId"] = [Value(ids[node.uid])]
        for name, spec in LABELS[node.label].properties.items():
            is_made_up = has_no_clock and spec.unit == "s"
            if name in node.props and name not in terms.IN_GEOMETRY and not is_made_up:
                own[terms.term(name)] = _values(node[name], spec)
        own["geo:hasGeometry"] = [Value(f"{subject}:geometry", IRI)]
        outline = wkt_literal(shapes.outline_of(graph, node))
        found[f"{subject}:geometry"] |= {"a": [Value("geo:Geometry", IRI)], "geo:asWKT": [outline]}
    for key in sorted(graph.edges):
        edge = graph.edges[key]
        start, end, link = iri(edge.start), iri(edge.end), terms.LINKS[edge.type]
        if edge.type == "CONTAINS":
            link = terms.PARTS.get(graph.nodes[edge.end].label, link)
        subject, target = (end, start) if link.startswith("^") else (start, end)
        found[subject][link.lstrip("^")].append(Value(target, IRI))
        if edge.type == "LEADS_TO":
            found[f"{start}:to:{edge.end.rpartition(':')[2]}"] = _passage(edge)
    return found


def _passage(edge: Edge) -> dict[str, list[Value]]:
    """A triple cannot have properties, so a LEADS_TO edge also becomes a resource that holds them."""
    passage = {"a": [Value("p2g:Passage", IRI)]}
    for predicate, uid in (("p2g:from", edge.start), ("p2g:to", edge.end), ("p2g:via", edge.props["via"])):
        passage[predicate] = [Value(_iri(uid), IRI)]
    for name in ("distance", "width"):
        passage[terms.term(name)] = _values(edge.props[name], RELATIONSHIPS[edge.type].properties[name])
    return passage


def _iri(uid: str) -> str:
    return f"urn:pix2g:{quote(uid, safe=':')}"


def _classes(node: Node) -> Iterator[str]:
    own, *general = terms.CLASSES[node.label]
    yield "p2g:Opening" if shapes.is_bare_opening(node) else own
    yield from general
    if special := terms.CLASSES_OF_TYPES.get(node.label, {}).get(node["type"]):
        yield special


def _values(value: Any, spec: Property) -> list[Value]:
    kind = terms.datatype(spec)
    if spec.kind == "strings":
        return [Value(item) for item in value]
    if kind == "xsd:dateTime":
        return [Value(shapes.iso_time(value), kind)]
    return [Value(str(value).lower() if spec.kind == "boolean" else str(value), kind)]


def _wkt_literals(graph: Graph) -> Callable[[shapely.Geometry], Value]:
    """A literal that names no CRS would be read as longitude and latitude, so local metres name the site's own."""
    crs = projected_crs(graph)
    code = crs.to_epsg() if crs else None
    system = f"http://www.opengis.net/def/crs/EPSG/0/{code}" if code else _iri(f"{shapes.site_of(graph).uid}:crs")
    north_first = crs is not None and code is not None and crs.axis_info[0].direction == "north"

    def literal(outline: shapely.Geometry) -> Value:
        outline = shapely.transform(outline, lambda xy: xy[:, ::-1]) if north_first else outline
        return Value(f"<{system}> {shapely.to_wkt(outline, rounding_precision=4)}", "geo:wktLiteral")

    return literal
