"""The tools that `relnet mcp` gives to agents."""
