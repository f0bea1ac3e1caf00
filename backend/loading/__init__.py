"""From a model's name to a running engine. `load` calls the five steps, and is the place to start reading.

locate    finds the model's files, or downloads them
describe  reads its config, and turns that into an architecture if a fast engine can run it
plan      chooses the device (`placement`), the engine and the formats; `planner` adds the fall-backs
read      reads the weights in the form that the engine takes
start     starts the engine, and reads the tokenizer
"""
