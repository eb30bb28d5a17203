// How many objects of each type have been seen.
MATCH (o:Object)
RETURN o.type AS type, count(o) AS count
ORDER BY count DESC, type
