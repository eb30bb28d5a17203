import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pyshacl
import pytest
import rdflib
import shapely

from pix2g_kg.exporters.formats import export
from pix2g_kg.exporters.global_ids import global_id
from pix2g_kg.exporters.rdf import ontology, terms
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.graph import Graph
from tests.exporters.buildings import AWKWARD, awkward_office, change, office, saved

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
ROOT = Path(__file__).parents[2]
P2G = rdflib.Namespace(terms.PREFIXES["p2g"])
PUBLISHED = {
    "bot": "Site Building Storey Space Element hasBuilding hasStorey hasSpace containsElement adjacentElement"
    " adjacentZone hasSubElement",
    "beo": "Wall Door Window Stair",
}
"""No package carries these two vocabularies."""


def exported(graph, path):
    return rdflib.Graph().parse(export(graph, path)[0])


def conforms(triples):
    return pyshacl.validate(triples, shacl_graph=str(ROOT / "schema" / "shapes.ttl"))[::2]


@pytest.mark.parametrize("name", ontology.FILES)
def test_the_schema_folder_is_current(name):
    remedy = "run: python -m pix2g_kg.exporters.rdf.ontology schema"
    assert (ROOT / "schema" / name).read_text(encoding="utf-8") == ontology.FILES[name](), remedy


@pytest.mark.parametrize("graph", [office(), awkward_office(), Graph()])
def test_both_syntaxes_hold_the_same_triples_and_pass_the_shapes(tmp_path, graph):
    turtle = exported(graph, tmp_path / "site.ttl")
    assert set(turtle) == set(exported(graph, tmp_path / "site.jsonld"))
    passed, report = conforms(turtle)
    assert passed, report


def test_the_shapes_catch_a_room_without_an_area(tmp_path):
    triples = exported(office(1, 1), tmp_path / "site.ttl")
    triples.remove((None, rdflib.namespace.GEO.hasMetricArea, None))
    assert not conforms(triples)[0]


def test_every_term_exists_in_its_vocabulary(tmp_path):
    graph = change(office(), "s1:room:1", former_uids=["s1:room:99"], no_go=True)
    text = export(graph, tmp_path / "site.ttl")[0].read_text() + ontology.shacl_shapes() + str(terms.CLASSES_OF_TYPES)
    brick = Path(importlib.util.find_spec("brickschema").origin).parent / "ontologies" / "1.4" / "Brick.ttl"
    known = {prefix: set(names.split()) for prefix, names in PUBLISHED.items()}
    known["rec"] = set(re.findall(r"^rec:(\w+) a ", brick.read_text(encoding="utf-8"), re.MULTILINE))
    known["p2g"] = set(re.findall(r"^p2g:(\w+) a owl:", ontology.ontology(), re.MULTILINE))
    for prefix, namespace in {"geo": rdflib.namespace.GEO, "sosa": rdflib.SOSA, "prov": rdflib.PROV}.items():
        known[prefix] = {term.removeprefix(str(namespace)) for term in dir(namespace)}
    for prefix, names in known.items():
        used = set(re.findall(rf"\b{prefix}:(\w+)", text))
        assert used
        assert used <= names


def test_names_stay_text_and_resources_join_with_ifc(tmp_path):
    triples = exported(awkward_office(), tmp_path / "site.ttl")
    room = triples.value(None, P2G.globalId, rdflib.Literal(global_id("s1:room:1")))
    assert str(triples.value(room, rdflib.RDFS.label)) == AWKWARD
    assert (room, rdflib.RDF.type, rdflib.URIRef("https://w3id.org/rec#Hallway")) in triples


@pytest.mark.parametrize(
    ("crs", "system", "corner"),
    [
        (None, "<urn:pix2g:s1:site:1:crs>", (500_000.1, 5_800_005.1)),
        ("EPSG:25832", "<http://www.opengis.net/def/crs/EPSG/0/25832>", (500_000.1, 5_800_005.1)),
        ("EPSG:3006", "<http://www.opengis.net/def/crs/EPSG/0/3006>", (5_800_005.1, 500_000.1)),
    ],
)
def test_outlines_name_their_crs_and_follow_its_axis_order(tmp_path, crs, system, corner):
    triples = exported(office(1, 1, origin=(5e5, 5.8e6), crs=crs), tmp_path / "site.ttl")
    named, outline = triples.value(rdflib.URIRef("urn:pix2g:s1:room:1:geometry"), rdflib.namespace.GEO.asWKT).split(
        " ", 1
    )
    assert (named, shapely.from_wkt(outline).bounds[:2]) == (system, corner)


def test_sparql_examples_answer_as_their_cypher_twins(tmp_path):
    triples = exported(office(objects_per_room=5), tmp_path / "site.ttl")
    examples = sorted((ROOT / "exporters" / "sparql").glob("*.rq"))
    assert examples
    with Reader(saved(office(objects_per_room=5), tmp_path / "site")) as reader:
        for example in examples:
            sparql = example.read_text()
            rows = triples.query(sparql, initBindings={"name": rdflib.Literal("Room 2")})
            answer = [{str(v): row[v].toPython() if row[v] is not None else None for v in rows.vars} for row in rows]
            assert answer
            assert answer == reader.query(example.stem, {"room": "Room 2"} if "?name" in sparql else {}).rows


def test_a_label_and_a_relationship_added_to_the_schema_need_no_entry_in_the_rdf_tables(tmp_path):
    script = """
import sys
from pathlib import Path
from pix2g_kg.schema import model
model.LABELS["Column"] = model.Label("A column", model.COMMON, "element")
model.RELATIONSHIPS["STANDS_IN"] = model.Relationship("It stands in the room", (("Column", "Room"),), {})
from pix2g_kg.exporters.formats import export
from pix2g_kg.exporters.rdf import ontology
from pix2g_kg.schema.graph import Edge, Node
from tests.exporters.buildings import office
graph = office(storeys=1)
graph.put_node(Node("Column", graph.nodes["s1:room:1"].props | {"uid": "s1:column:1"}))
graph.put_edge(Edge("s1:column:1", "STANDS_IN", "s1:room:1"))
(path,) = export(graph, Path(sys.argv[1]))
path.write_bytes(path.read_bytes() + (ontology.ontology() + ontology.shacl_shapes()).encode())
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "site.ttl"], check=True, cwd=Path(__file__).parents[2])
    question = """ASK {
        ?column a p2g:Column, bot:Element; p2g:standsIn [a bot:Space].
        p2g:Column rdfs:subClassOf bot:Element. p2g:standsIn a owl:ObjectProperty. [] sh:targetClass p2g:Column
    }"""
    assert rdflib.Graph().parse(tmp_path / "site.ttl").query(question).askAnswer
