"""The conformance suite's queries, and what it means for two answers to be the same."""

import json
import random
import re
from pathlib import Path

from pix2g_kg.store.batches import EDGE_KINDS

PARAMS = {"types": ["office", "kitchen"], "area": 15, "count": 4, "name": "Küche"}


def cases(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def comparable(cypher, result):
    """Tells 1 from 1.0, forgives the last digits of a sum, and minds the order only where the query asks for one."""
    rounded = json.loads(json.dumps(result.rows), parse_float=lambda text: float(f"{float(text):.12g}") + 0.0)
    rows = [json.dumps(row, sort_keys=True, ensure_ascii=False) for row in rounded]
    ordered = re.search(r"ORDER BY (?!.*(RETURN|\} AS))", cypher, re.IGNORECASE)
    return result.columns, rows if ordered else sorted(rows)


_TESTS = (
    "{0}.x > 40",
    "{0}.y <= {1}.y",
    "{0}.type = 'office'",
    "{0}.type <> 'chair'",
    "{0}.type IN ['cup', 'kitchen', 'door']",
    "{0}.type = {1}.type",
    "{0}.name ENDS WITH '1'",
    "{0}.former_uids IS NULL",
    "{0} IS NULL",
    "{0} <> {1}",
    "{0}:Room",
    "{0}.x / {1}.z > 1",
    "({0})-[:CONTAINS]->()",
    "({0})--({1})",
    "COUNT {{ ({0})-->() }} > 3",
    "EXISTS {{ ({0})<-[:CONTAINS]-(up) WHERE up.x < {1}.x }}",
)
_AGGREGATES = "count(*)", "count({0})", "count(DISTINCT {0})", "sum({0}.x)", "max({0}.name)", "size(collect({0}.y))"


def generated(seed):
    """A random query that walks the schema: chains, optional parts, filters, grouping and paging in any mix."""
    rng, labels = random.Random(seed), {}

    def node(label, reuse):
        known = [name for name in labels if labels[name] == label]
        if known and rng.random() < reuse:
            return f"({rng.choice(known)})"
        name = f"n{rng.randrange(10**6)}"
        labels[name] = label
        kind = rng.choice({"Room": ["office", "corridor"], "Object": ["chair", "cup"]}.get(label, ["unknown"]))
        return f"({name}{f':{label}' * (rng.random() < 0.7)}{f' {{type: {kind!r}}}' * (rng.random() < 0.15)})"

    def path(hops):
        label = rng.choice([*labels.values()] or ["Room", "Room", "Object", "Door", "Storey"])
        text = node(label, 0.95)
        for _ in range(hops):
            start, kind, end = rng.choice([edge for edge in EDGE_KINDS if label in (edge[0], edge[2])])
            forwards = start == label and (end != label or rng.random() < 0.7)
            step = f"-[:{kind}{rng.choice([''] * 8 + ['*1..2', '*0..1', '*2', '|LEADS_TO' * (kind != 'LEADS_TO')])}]-"
            label = end if forwards else start
            text += (step if rng.random() < 0.2 else f"{step}>" if forwards else f"<{step}") + node(label, 0.15)
        return text

    def some(templates):
        return rng.choice(templates).format(*rng.choices([*labels], k=2))

    def where():
        tests = ["NOT " * (rng.random() < 0.25) + some(_TESTS) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
        return f" WHERE {rng.choice([' AND ', ' OR ']).join(tests)}" if tests else ""

    clauses = [f"MATCH {path(rng.randrange(3))}{f', {path(1)}' if rng.random() < 0.2 else ''}{where()}"]
    for step in range(rng.randrange(3)):
        if rng.random() < 0.6:
            clauses.append(f"{'OPTIONAL ' * (rng.random() < 0.6)}MATCH {path(rng.choice([1, 1, 2]))}{where()}")
            continue
        total = f", {some(_AGGREGATES[:4])} AS t{step}" * (rng.random() < 0.5)
        labels = {name: labels[name] for name in rng.sample([*labels], min(len(labels), rng.choice([1, 2])))}
        paging = f" ORDER BY {', '.join(f'{name}.x DESC' for name in labels)} LIMIT 7" * (rng.random() < 0.3)
        rest = f" WHERE t{step} > 1" if total and rng.random() < 0.5 else where()
        clauses.append(f"WITH {'DISTINCT ' * (rng.random() < 0.3)}{', '.join(labels)}{total}{paging}{rest}")
    items = [some(["{0}.name", "{0}.type", "labels({0})[0]"]) for _ in range(rng.randrange(3))]
    items += [some(_AGGREGATES) for _ in range(rng.randrange(not items, 3))]
    columns = [f"c{index}" for index in range(len(items))]
    order = f" ORDER BY {', '.join(c + rng.choice(['', ' DESC']) for c in reversed(columns))}"
    listed = ", ".join(f"{item} AS {column}" for item, column in zip(items, columns, strict=True))
    return (
        f"{' '.join(clauses)} RETURN {'DISTINCT ' * (rng.random() < 0.3)}{listed}{order} LIMIT {rng.choice([3, 999])}"
    )
