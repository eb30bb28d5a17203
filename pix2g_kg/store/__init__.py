"""The site folder, Neo4j, and the embedded Cypher view."""

from pathlib import Path

DEFAULT_DB = Path("pix2g-site")
