// Rooms with at most one known way to another room.
MATCH (r:Room)
OPTIONAL MATCH (r)-[:LEADS_TO]->(next:Room)
WITH r, count(next) AS ways, min(next.name) AS leads_to
WHERE ways <= 1
RETURN r.name AS room, leads_to, r.uid AS uid
ORDER BY room, uid
