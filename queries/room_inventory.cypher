// What has been seen in one room, by type.
// $room (string): name or uid of the room
MATCH (r:Room)-[:CONTAINS]->(o:Object)
WHERE r.uid = $room OR toLower(r.name) = toLower($room)
RETURN o.type AS type, count(o) AS count
ORDER BY count DESC, type
