// Where each robot was last seen.
MATCH (b:Robot)
OPTIONAL MATCH (b)-[:LOCATED_IN]->(r:Room)
RETURN b.name AS robot, r.name AS room, b.x AS x, b.y AS y, b.z AS z, b.last_seen AS last_seen, b.uid AS uid
ORDER BY robot, uid
