// Every room, with its storey, type and area.
MATCH (s:Storey)-[:CONTAINS]->(r:Room)
RETURN r.name AS room, r.type AS type, s.level AS level, r.area AS area,
       r.explored AS explored, r.uid AS uid
ORDER BY level, size(room), room, uid
