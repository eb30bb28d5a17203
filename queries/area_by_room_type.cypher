// The number of rooms and the floor area for each type of room.
MATCH (r:Room)
RETURN r.type AS type, count(r) AS rooms, round(sum(r.area), 2) AS area
ORDER BY area DESC, type
