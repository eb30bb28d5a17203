"""What other programs make of an IFC file."""

import json
import shutil
import subprocess
from pathlib import Path

import ifcopenshell.geom
import ifcopenshell.validate
import numpy as np

WEB_IFC = Path(__file__).with_name("web_ifc")
IDS = Path(__file__).parents[2] / "schema" / "pix2g.ids"


def rule_errors(path):
    """Syntax, header, attribute and EXPRESS rule errors."""
    logger = ifcopenshell.validate.json_logger()
    ifcopenshell.validate.validate(str(path), logger, express_rules=True)
    return [f"{entry.get('instance')}: {entry['message']}" for entry in logger.statements]


def ids_failures(model):
    import ifctester.ids

    delivery = ifctester.ids.open(str(IDS), validate=True)
    delivery.validate(model, should_filter_version=True)
    return [spec.name for spec in delivery.specifications if spec.status is False]


def meshes(model):
    """World vertices and triangles, by GlobalId."""
    settings = ifcopenshell.geom.settings()
    settings.set("use-world-coords", True)
    return {
        shape.guid: (np.reshape(shape.geometry.verts, (-1, 3)), np.reshape(shape.geometry.faces, (-1, 3)))
        for shape in ifcopenshell.geom.iterate(settings, model)
    }


def volume(vertices, triangles):
    return np.linalg.det((vertices - vertices[0])[triangles]).sum() / 6


def has_web_ifc():
    return bool(shutil.which("node")) and (WEB_IFC / "node_modules").is_dir()


def web_ifc_volumes(path):
    """The volume of each space, wall and door that web-ifc meshed, by GlobalId."""
    command = ["node", str(WEB_IFC / "volumes.js"), str(path)]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[-1])
