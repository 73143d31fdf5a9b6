"""The MCP and LSP servers, and the in-memory workspace that they query."""
