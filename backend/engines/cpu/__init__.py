"""The CPU engine, which runs a whole forward pass in one call to compiled code (docs/engines.md).

`start` reads the weights and starts an `engine`. `program` translates the operations into stages, and
`kernels` runs them. `cache` keeps what has been read.
"""
