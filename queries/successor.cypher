// The room or object that has a uid now, or took it over in a merge.
// $uid (string): a uid that was once handed out
MATCH (n:Room|Object)
WHERE n.uid = $uid OR $uid IN n.former_uids
RETURN n.name AS name, n.type AS type, n.uid AS uid
ORDER BY uid
