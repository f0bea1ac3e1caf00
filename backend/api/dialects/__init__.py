"""The four APIs. Each has a reader, from a body to an `Order`, and a writer, from events to its answer."""
