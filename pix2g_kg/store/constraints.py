"""Neo4j's constraints and indexes, from the schema. All of them work in the Community Edition."""

from __future__ import annotations

from pix2g_kg.schema.model import LABELS

SEARCHED = {"Room": ("type", "name"), "Object": ("type", "name"), "Scene": ("type",)}
"""What queries start from. Each further index would slow every delta."""


def constraints() -> list[str]:
    unique = "CREATE CONSTRAINT pix2g_{0}_uid IF NOT EXISTS FOR (n:{1}) REQUIRE n.uid IS UNIQUE"
    index = "CREATE INDEX pix2g_{0}_{2} IF NOT EXISTS FOR (n:{1}) ON (n.{2})"
    return [unique.format(label.lower(), label) for label in LABELS] + [
        index.format(label.lower(), label, name) for label in LABELS for name in SEARCHED.get(label, ())
    ]
