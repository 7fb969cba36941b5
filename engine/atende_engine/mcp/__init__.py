"""A business's own systems, reached as MCP servers."""
