"""What a picture's tokens change in a forward pass, in plain torch."""

import torch
from torch import Tensor

from backend.architectures.architecture import Attention
from backend.engines.picture_steps import PictureStep
from backend.engines.picture_tokens import LookAhead


def put_in(picture: PictureStep, residual: Tensor) -> None:
    """In place of the rows that the embedding table gave."""
    residual[picture.places] = torch.from_numpy(picture.embeddings[:, 0]).to(residual)


def add_deeper(picture: PictureStep, depth: int, residual: Tensor) -> None:
    """After the last layer, `residual` has only the step's last tokens."""
    if depth >= picture.embeddings.shape[1]:
        return
    additions = residual.new_zeros(len(picture.tokens), residual.shape[1])
    additions[picture.places] = torch.from_numpy(picture.embeddings[:, depth]).to(residual)
    residual += additions[-len(residual) :]


def looks_ahead(picture: PictureStep, attention: Attention) -> bool:
    look_ahead = picture.tile.look_ahead
    if look_ahead is LookAhead.IN_SLIDING_LAYERS:
        return attention.window is not None
    return look_ahead is LookAhead.EVERYWHERE
