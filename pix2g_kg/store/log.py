"""The current graph and the log of deltas, as rows. Each delta is kept with its undo, which gives the past."""

from __future__ import annotations

from sqlite3 import Connection

import msgspec

from pix2g_kg.schema.graph import Edge, Graph, GraphDelta, Node
from pix2g_kg.schema.model import UNKNOWN

RETAINED_BYTES = 256 << 20
"""The newest deltas that fit are kept: about 300,000 changed nodes, which is days of steady mapping."""

# NumPy's scalars and arrays both have `tolist`, and importing NumPy would slow every query.
_encode = msgspec.msgpack.Encoder(enc_hook=lambda value: value.tolist()).encode
_node = msgspec.msgpack.Decoder(Node).decode
_edge = msgspec.msgpack.Decoder(Edge).decode
_delta = msgspec.msgpack.Decoder(GraphDelta).decode
_THE_EDGE = "start = ? AND type = ? AND end = ?"


def append(db: Connection, delta: GraphDelta) -> None:
    site, last, latest = db.execute("SELECT id, seq, time FROM site").fetchone()
    if delta.site != site or delta.seq > last + 1:
        raise ValueError(f"delta {delta.seq} of site {delta.site} does not follow delta {last} of site {site}")
    if delta.seq <= last:
        return
    body, undo = _encode(delta), _encode(_undo(db, delta))
    db.executemany(f"DELETE FROM edges WHERE {_THE_EDGE}", delta.removed_edges)
    db.executemany("DELETE FROM nodes WHERE uid = ?", ((uid,) for uid in delta.removed_nodes))
    upsert = "ON CONFLICT DO UPDATE SET body = excluded.body"
    db.executemany(f"INSERT INTO nodes VALUES (?, ?) {upsert}", ((n.uid, _encode(n)) for n in delta.nodes))
    db.executemany(f"INSERT INTO edges VALUES (?, ?, ?, ?) {upsert}", ((*e.key, _encode(e)) for e in delta.edges))
    # Robots' clocks disagree, but history needs one order, so the log's clock never runs backwards.
    time = float(delta.time if latest is None else max(latest, delta.time))
    db.execute("INSERT INTO log VALUES (?, ?, ?, ?)", (delta.seq, time, body, undo))
    db.execute("UPDATE site SET seq = ?, time = ?, log_bytes = log_bytes + ?", (delta.seq, time, len(body + undo)))


def _undo(db: Connection, delta: GraphDelta) -> GraphDelta:
    put_nodes, put_edges = [node.uid for node in delta.nodes], [edge.key for edge in delta.edges]
    nodes = {
        uid: _node(body)
        for uid in (*delta.removed_nodes, *put_nodes)
        for (body,) in db.execute("SELECT body FROM nodes WHERE uid = ?", (uid,)).fetchall()
    }
    rows = [db.execute(f"SELECT body FROM edges WHERE {_THE_EDGE}", key).fetchall() for key in put_edges]
    rows += [db.execute(f"SELECT body FROM edges WHERE {_THE_EDGE}", key).fetchall() for key in delta.removed_edges]
    rows += [db.execute("SELECT body FROM edges WHERE ? IN (start, end)", (u,)).fetchall() for u in delta.removed_nodes]
    edges = {edge.key: edge for edge in (_edge(body) for found in rows for (body,) in found)}
    return GraphDelta(
        site=delta.site,
        seq=delta.seq - 1,
        time=delta.time,
        nodes=tuple(nodes.values()),
        edges=tuple(edges.values()),
        removed_nodes=tuple(uid for uid in put_nodes if uid not in nodes),
        removed_edges=tuple(key for key in put_edges if key not in edges),
    )


def trim(db: Connection) -> None:
    """Drops the oldest deltas beyond the retention. Later commits reuse their pages."""
    (size,) = db.execute("SELECT log_bytes FROM site").fetchone()
    while size > RETAINED_BYTES:
        seq, freed = db.execute("SELECT seq, length(delta) + length(undo) FROM log ORDER BY seq LIMIT 1").fetchone()
        db.execute("DELETE FROM log WHERE seq = ?", (seq,))
        size -= freed
        db.execute("UPDATE site SET log_bytes = ?", (size,))


def deltas(db: Connection, after: int, limit: int | None) -> list[GraphDelta]:
    rows = db.execute(
        "SELECT delta FROM log WHERE seq > ? ORDER BY seq LIMIT ?", (after, -1 if limit is None else limit)
    )
    found = [_delta(body) for (body,) in rows]
    return [with_door_states(delta) for delta in found] if _is_format_1(db) else found


def graph(db: Connection, seq: int) -> Graph:
    """The graph just after delta `seq`, which the log must still reach."""
    (site,) = db.execute("SELECT id FROM site").fetchone()
    result = Graph(
        (_node(body) for (body,) in db.execute("SELECT body FROM nodes ORDER BY rowid")),
        (_edge(body) for (body,) in db.execute("SELECT body FROM edges ORDER BY rowid")),
    )
    for (body,) in db.execute("SELECT undo FROM log WHERE seq > ? ORDER BY seq DESC", (seq,)):
        result.apply(_delta(body))
    last = GraphDelta(site=site, seq=seq, time=0.0, nodes=tuple(result.labelled("Door") if _is_format_1(db) else ()))
    result.apply(with_door_states(last))
    return result


def with_door_states(delta: GraphDelta) -> GraphDelta:
    """Doors had no `state` in format 1."""
    nodes = (Node("Door", {"state": UNKNOWN} | node.props) if node.label == "Door" else node for node in delta.nodes)
    return msgspec.structs.replace(delta, nodes=tuple(nodes))


def add_door_states(db: Connection) -> None:
    """Rewrites the graph and its history, so that the doors have always had one."""
    doors = graph(db, db.execute("SELECT seq FROM site").fetchone()[0]).labelled("Door")
    db.executemany("UPDATE nodes SET body = ? WHERE uid = ?", ((_encode(door), door.uid) for door in doors))
    for (seq,) in db.execute("SELECT seq FROM log").fetchall():
        bodies = db.execute("SELECT delta, undo FROM log WHERE seq = ?", (seq,)).fetchone()
        delta, undo = (_encode(with_door_states(_delta(body))) for body in bodies)
        db.execute("UPDATE log SET delta = ?, undo = ? WHERE seq = ?", (delta, undo, seq))
    db.execute("UPDATE site SET log_bytes = (SELECT coalesce(sum(length(delta) + length(undo)), 0) FROM log)")


def _is_format_1(db: Connection) -> bool:
    return db.execute("PRAGMA user_version").fetchone() == (1,)
