"""The HTTP server (docs/serving.md). `server.py` is where it starts, and `options.py` imports quickly.

A request flows one way:

guards -> a dialect's reader -> Order -> the queue -> a job's thread -> the inbox -> a dialect's writer
"""
