// Rooms that have been seen only in part, least explored first.
// $below (float = 0.9): list rooms whose explored share is under this
MATCH (r:Room)
WHERE r.explored < $below
RETURN r.name AS room, r.explored AS explored, r.x AS x, r.y AS y, r.z AS z, r.uid AS uid
ORDER BY explored, room, uid
