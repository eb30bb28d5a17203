// Every door and opening, with its width and the rooms that it joins.
MATCH (d:Door)
OPTIONAL MATCH (d)-[:CONNECTS]->(r:Room)
WITH d, r ORDER BY r.name
RETURN d.name AS door, d.type AS type, d.width AS width, collect(r.name) AS rooms, d.uid AS uid
ORDER BY size(door), door, uid
