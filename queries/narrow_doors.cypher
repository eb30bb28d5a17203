// Doors that are too narrow for a robot or a wheelchair.
// $width (float = 0.8): the clear width that is needed, in metres
MATCH (d:Door)
WHERE d.width < $width
OPTIONAL MATCH (d)-[:CONNECTS]->(r:Room)
WITH d, r ORDER BY r.name
RETURN d.name AS door, d.width AS width, collect(r.name) AS rooms, d.uid AS uid
ORDER BY width, uid
