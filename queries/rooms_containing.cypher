// Rooms where objects of one type have been seen.
// $type (string): type of object, such as chair
MATCH (r:Room)-[:CONTAINS]->(o:Object {type: toLower($type)})
RETURN r.name AS room, r.type AS type, count(o) AS count, r.uid AS uid
ORDER BY count DESC, room, uid
