"""The engine that wraps transformers, and the int8 layers that it can run on.

`engine` calls the network through a `reader`, in the way that `probing` has found to work. Where the cache
cannot be cropped, `marks` keeps copies of it. `quantizer` puts the int8 `layers` in as the network loads.
"""
