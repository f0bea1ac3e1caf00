"""The torch twin as an oracle for a whole forward pass."""

import torch

from backend.engines.twin.forward import ForwardPass
from backend.engines.twin.operations import TorchOperations
from backend.engines.twin.weights import read_weights


def twin_logits(architecture, formats, checkpoint, tokens, dtype=torch.float32):
    """The logits after each token, read all at once on the CPU: [tokens, vocabulary]."""
    weights = read_weights(architecture, formats, checkpoint, torch.device("cpu"), lambda done, total: None)
    forward_pass = ForwardPass(architecture, TorchOperations(weights, dtype))
    caches = forward_pass.empty_caches(len(tokens))
    positions = torch.arange(len(tokens))
    return forward_pass.run(torch.tensor(tokens), positions, caches, scored=len(tokens)).numpy()
