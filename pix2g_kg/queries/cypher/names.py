"""Checks labels, relationships and properties against the schema, since a wrong one silently finds nothing."""

from __future__ import annotations

from collections.abc import Mapping

from pix2g_kg.queries.cypher.mistakes import SchemaMistake, nearest
from pix2g_kg.queries.cypher.values import ANY, BOOLEAN, FLOAT, INTEGER, STRING, Type, either, list_of
from pix2g_kg.schema.model import LABELS, RELATIONSHIPS, Label, Relationship
from pix2g_kg.schema.vocabulary import OBJECTS, PLACES

_TABLES: dict[str, Mapping[str, Label | Relationship]] = {"node": LABELS, "relationship": RELATIONSHIPS}
_TYPES = {"string": STRING, "float": FLOAT, "integer": INTEGER, "boolean": BOOLEAN}
_TYPES |= {"strings": list_of(STRING), "floats": list_of(FLOAT)}
OURS = frozenset(
    name for table in _TABLES.values() for owner, about in table.items() for name in (owner, *about.properties)
)
_INSTEAD = {"id": "uid", "label": "labels(n) or type", "title": "name", "category": "type", "kind": "type"}


def check_label(kind: str, name: str, foreign: frozenset[str]) -> None:
    if name in _TABLES[kind] or name in foreign:
        return
    if kind == "relationship":
        raise SchemaMistake(f"there is no relationship type {name[:80]!r}. {nearest(name, RELATIONSHIPS)}")
    word = name.lower().replace("_", " ")
    for label, types in (("Room", PLACES), ("Object", OBJECTS)):
        if word in types and word.capitalize() not in LABELS:
            raise SchemaMistake(f"there is no label {name!r}. Did you mean (:{label} {{type: '{word}'}})?")
    raise SchemaMistake(f"there is no label {name[:80]!r}. {nearest(word.replace('floor', 'storey'), LABELS)}")


def property_type(owner: Type, name: str, foreign: frozenset[str]) -> Type:
    table = _TABLES[owner.kind]
    if name in foreign or owner.names - table.keys() or (foreign and not owner.names and name in OURS):
        return ANY
    owners = [table[each] for each in sorted(owner.names) or table]
    if found := [_TYPES[about.properties[name].kind] for about in owners if name in about.properties]:
        return either(found)
    hint = nearest(name, (key for about in owners for key in about.properties))
    if elsewhere := [each for each, about in table.items() if name in about.properties]:
        hint = f"It belongs to {', '.join(elsewhere)}. {hint}"
    elif owner.kind == "relationship" and name == "type":
        hint = f"Use type(r). {hint}"
    elif name in _INSTEAD:
        hint = f"Use {_INSTEAD[name]}. {hint}"
    subject = " or ".join(sorted(owner.names)) or f"a {owner.kind}"
    raise SchemaMistake(f"{subject} has no property {name[:80]!r}. {hint}")


def check_hop(starts: frozenset[str], kinds: frozenset[str], ends: frozenset[str], *, directed: bool) -> None:
    """Refuses a step between two labels that no graph of ours can hold."""
    if not (starts and kinds and ends) or (starts | kinds | ends) - OURS:
        return
    pairs = [(start, kind, end) for kind in sorted(kinds) for start, end in RELATIONSHIPS[kind].ends]
    ways = [(starts, ends)] if directed else [(starts, ends), (ends, starts)]
    if any(start in these and end in those for start, _, end in pairs for these, those in ways):
        return
    if "CONTAINS" in kinds and "Building" in starts and ends & {"Object", "Scene"}:
        return  # A fair question: what lies in no room hangs on the nearest level above.
    near = [pair for pair in pairs if pair[0] in ends and pair[2] in starts]
    hint = "Turn the arrow round" if near else "Use CONTAINS* to skip levels" if "CONTAINS" in kinds else "There are"
    near = near or [pair for pair in pairs if {pair[0], pair[2]} & (starts | ends)] or pairs
    asked = _step(*("|".join(sorted(names)) for names in (starts, kinds, ends)))
    raise SchemaMistake(f"the graph never has {asked}. {hint}: {', '.join(_step(*pair) for pair in near)}.")


def _step(start: str, kind: str, end: str) -> str:
    return f"(:{start})-[:{kind}]->(:{end})"
