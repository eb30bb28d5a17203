# Neo4j and the pix2g service. Put the three secrets in a file named .env first; docs/neo4j.md shows how.
name: pix2g

services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD in .env, at least 8 characters and no slash}"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_heap_max__size: 2g
      # One runaway query then fails alone, and leaves room for the mapper's deltas.
      NEO4J_db_memory_transaction_max: 768m
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--spider", "http://localhost:7474"]
      interval: 5s
      start_period: 90s

  pix2g:
    build: .
    restart: unless-stopped
    command: ["pix2g", "serve", "--host", "0.0.0.0", "--port", "8765", "--db", "/data/site"]
    environment:
      PIX2G_NEO4J: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: "${NEO4J_PASSWORD:?set NEO4J_PASSWORD in .env}"
      PIX2G_READ_TOKEN: "${PIX2G_READ_TOKEN:?set PIX2G_READ_TOKEN in .env}"
      PIX2G_WRITE_TOKEN: "${PIX2G_WRITE_TOKEN:?set PIX2G_WRITE_TOKEN in .env}"
    ports:
      - "127.0.0.1:8765:8765"
    volumes:
      - site:/data
    init: true
    depends_on:
      neo4j:
        condition: service_healthy

volumes:
  neo4j-data:
  site:
