"""HTTP, MCP and the operator's page."""
