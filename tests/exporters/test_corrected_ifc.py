"""A design model that was corrected at random still exports as a sound IFC file."""

import random

import ifcopenshell
import pytest

import pix2g_kg
from pix2g_kg.exporters.formats import export
from pix2g_kg.exporters.global_ids import global_ids
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.store.folder import SiteFolder
from tests.exporters import ifc_checks
from tests.exporters.buildings import foreign, office
from tests.mapping.test_correction_rules import correct_at_random


@pytest.mark.parametrize(("seed", "schema"), [(0, "IFC4"), (1, "IFC2X3")])
def test_corrections_keep_global_ids_unique_and_unchanged(tmp_path, seed, schema):
    pix2g_kg.build(foreign(office(), tmp_path / "design.ifc"), db=tmp_path / "site")
    with SiteFolder.open(tmp_path / "site", write=True) as folder:
        mapper = Mapper(folder)
        designed = global_ids(mapper.graph)
        list(correct_at_random(mapper, random.Random(seed), 20))
    model = ifcopenshell.open(export(mapper.graph, tmp_path / "corrected.ifc", schema=schema)[0])

    written = [entity.GlobalId for entity in model.by_type("IfcRoot")]
    assert len(written) == len(set(written))
    assert {designed[uid] for uid in designed.keys() & mapper.graph.nodes.keys()} <= set(written)
    assert ifc_checks.ids_failures(model) == []
    shaped = {product.GlobalId for product in model.by_type("IfcProduct") if product.Representation}
    assert shaped <= ifc_checks.meshes(model).keys()
