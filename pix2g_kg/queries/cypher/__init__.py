"""Reading Cypher: enough to keep queries read-only, to explain mistakes, and to translate for the embedded engine."""
