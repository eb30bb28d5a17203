"""What robots and their fleet managers load: the Nav2 map, the Nav2 route graph and the Open-RMF building map."""
