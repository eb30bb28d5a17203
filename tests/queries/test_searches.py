from itertools import permutations

import networkx as nx
import pytest

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.graph import Edge, Graph
from pix2g_kg.store.folder import SiteFolder
from tests.store.sites import commit, node


@pytest.mark.parametrize("seed", range(3))
def test_all_shortest_paths_under_conditions_are_those_of_the_graph_that_passes_them(tmp_path, seed):
    ways = nx.gnm_random_graph(14, 50, seed, directed=True)
    with SiteFolder.open(tmp_path, write=True) as folder:
        rooms = [node(folder.site, "Room", number, area=float(number)) for number in ways]
        edges = [Edge(rooms[a].uid, "LEADS_TO", rooms[b].uid, {"width": (a + b) % 5 / 4}) for a, b in ways.edges]
        commit(folder, Graph(rooms, edges))
    with Reader(tmp_path) as reader:
        rows = reader.query(
            "MATCH p = allShortestPaths((a:Room)-[:LEADS_TO*]->(b:Room)) "
            "WHERE all(w IN relationships(p) WHERE w.width > 0) AND none(r IN nodes(p) WHERE r.area = 3) "
            "RETURN [r IN nodes(p) | r.area] AS way"
        ).rows
    passing = nx.subgraph_view(ways, filter_node=lambda n: n != 3, filter_edge=lambda a, b: (a + b) % 5 > 0)
    joined = [ends for ends in permutations(passing, 2) if nx.has_path(passing, *ends)]
    expected = [way for ends in joined for way in nx.all_shortest_paths(passing, *ends)]
    assert sorted(row["way"] for row in rows) == sorted(expected) != []
