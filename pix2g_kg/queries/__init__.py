"""Questions to the graph: the read-only guard, named queries, routes and summaries."""
