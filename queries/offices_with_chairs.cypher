// Offices that contain chairs, and how many.
MATCH (room:Room {type: 'office'})-[:CONTAINS]->(chair:Object {type: 'chair'})
RETURN room.name AS office, count(chair) AS chairs, room.uid AS uid
ORDER BY chairs DESC, office, uid
