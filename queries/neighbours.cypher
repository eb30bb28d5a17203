// The rooms next to one room, and whether one can walk straight into each.
// $room (string): name or uid of the room
MATCH (r:Room)-[:LEADS_TO|ADJACENT_TO]->(other:Room)
WHERE r.uid = $room OR toLower(r.name) = toLower($room)
OPTIONAL MATCH (r)-[way:LEADS_TO]->(other)
RETURN DISTINCT other.name AS room, other.type AS type, way IS NOT NULL AS walkable, way.width AS width, other.uid AS uid
ORDER BY room, uid
