"""The site folder, Neo4j, and the embedded Cypher view."""
