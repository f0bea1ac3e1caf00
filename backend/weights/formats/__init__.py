"""The ways in which a matrix can be stored, one module each.

A list of models asks a format for its size, and must not import torch to do so. So these modules import
torch only inside the functions that handle numbers.
"""
