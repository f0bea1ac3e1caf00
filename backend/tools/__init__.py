"""Tool servers, through the Model Context Protocol.

`host` runs them. Only `connection`, `transports` and `contents` import the `mcp` package, and the host loads
those on its own thread when the first server starts.
"""
