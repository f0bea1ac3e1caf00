"""Tool servers, through the Model Context Protocol."""
