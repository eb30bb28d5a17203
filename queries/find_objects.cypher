// Where each object of one type is, and what it stands on.
// $type (string): type of object, such as cup
MATCH (place)-[:CONTAINS]->(o:Object {type: toLower($type)})
OPTIONAL MATCH (o)-[:RESTS_ON]->(under:Object)
RETURN o.name AS object, place.name AS place, under.name AS rests_on, o.x AS x, o.y AS y, o.z AS z, o.uid AS uid
ORDER BY place, object, uid
