"""Word documents (ECMA-376), as Markdown."""
