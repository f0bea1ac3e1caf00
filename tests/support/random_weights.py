"""Turns the weights with which transformers starts a network into weights that make a good test."""

import re

import torch

_SELECTION_BIASES = ("expert_bias", "e_score_correction_bias")
_ROUTER = re.compile(r"\.(gate|router|router\.proj|router\.layer|gate\.wg)\.weight$")
_WRITES_TO_THE_STREAM = re.compile(
    r"layers\..*\.(o_proj|out_proj|down_proj|w2|output_linear|per_layer_projection)(\.weight|[._]bias)?$"
)
_PER_TOKEN_FIELDS = ("num_experts_per_tok", "top_k_experts", "moe_k")
_VOTE = 0.2  # the size of a token's vote for or against an expert
_ROUTER_GAIN = 5


def make_every_weight_matter(network):
    for name, weight in network.named_parameters():
        # Fresh norms and biases are all ones or zeros, which would hide a mistake in using them.
        if weight.ndim == 1 or name.endswith("_bias"):
            weight += 0.1 * torch.randn_like(weight)
        if name.endswith("A_log"):  # a fresh DeltaNet forgets within a token or two
            weight.uniform_(-5, -1)
        if name.endswith("sinks"):
            weight.normal_(1, 1)
        if name.endswith(("conv1d.weight", "conv.conv.weight")):
            weight.normal_(0, 0.3)
        if name.endswith(("post_operator_norm.weight", "post_ffn_norm.weight")):
            weight *= 0.05  # the size of an embedding

    for module in network.modules():
        # Scores that the model does not scale need small query norms, or one position gets all the attention.
        if getattr(module, "scaling", None) == 1 and hasattr(module, "q_norm"):
            module.q_norm.weight *= module.head_dim**-0.5
        if hasattr(module, "limit"):  # experts that clamp their activations must sometimes reach the limit
            module.gate_up_proj *= 4
            module.down_proj /= 12

    for name, buffer in network.named_buffers():
        if name.endswith("layer_scalar"):
            buffer.uniform_(1.2, 1.6)
        if name.endswith(_SELECTION_BIASES):
            buffer.normal_(0, 0.1)


def steady_the_routers(network):
    """Gives every choice of experts a wide margin, so that two precisions can be compared on every token.

    With random routers some token always has a near tie, which rounding decides, and another expert changes
    its logits outright. So the first dimensions of the stream become votes, one for each expert. A token's
    embedding votes for as many experts as it gets and against the rest, no layer writes there, and each
    router reads only the votes, in an order of its own.
    """
    weights = dict(network.named_parameters())
    routers = [weight for name, weight in weights.items() if _ROUTER.search(name)]
    if not routers:
        return
    config = network.config.get_text_config()
    count, hidden_size = routers[0].shape
    per_token = next(filter(None, (getattr(config, name, None) for name in _PER_TOKEN_FIELDS)))

    embedding = network.get_input_embeddings().weight
    ranks = torch.rand(len(embedding), count).argsort()
    sizes = _VOTE * torch.empty(ranks.shape).uniform_(0.8, 1.2)
    embedding[:, :count] = torch.where(ranks < per_token, sizes, -sizes)

    for router in routers:
        router.zero_()
        router[:, :count] = _ROUTER_GAIN * torch.eye(count)[torch.randperm(count)]
    for name, weight in weights.items():
        if _WRITES_TO_THE_STREAM.search(name):
            _outputs_first(name, weight, hidden_size)[:count] = 0
    for name, tensor in network.state_dict().items():
        if name.endswith(_SELECTION_BIASES):
            tensor *= 0.1  # or it would use up the margin


def _outputs_first(name, weight, hidden_size):
    """A view of the weight. Some stacked experts are [experts, inputs, outputs]."""
    has_outputs_last = name.endswith("bias") or weight.shape[-2] != hidden_size
    return weight.movedim(-1 if has_outputs_last else -2, 0)
