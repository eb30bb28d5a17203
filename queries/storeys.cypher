// Each building's storeys, with their number of rooms and floor area.
MATCH (b:Building)-[:CONTAINS]->(s:Storey)
OPTIONAL MATCH (s)-[:CONTAINS]->(r:Room)
RETURN b.name AS building, s.name AS storey, s.level AS level, s.elevation AS elevation,
       count(r) AS rooms, round(sum(r.area), 2) AS area, s.uid AS uid
ORDER BY building, level, uid
