"""Tiny models that see, and transformers' own reading of a prompt with pictures."""

import io
import json
import sys
from copy import deepcopy
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image as Pillow
from transformers import AutoConfig, AutoModelForImageTextToText, AutoTokenizer

from backend.architectures.towers import TOWERS, PictureLayout
from backend.chat.parts import Image
from backend.engines.picture_tokens import PictureToken
from backend.engines.protocol import Mark, keep_common_prefix
from tests.support.families import WRAPPED
from tests.support.models import ODD_SIZES, relative_error
from tests.support.random_weights import make_every_weight_matter, steady_the_routers
from tests.support.tokenizers import SPECIAL, byte_tokenizer

_TOWER = {"hidden_size": 32, "intermediate_size": 40, "num_hidden_layers": 2, "num_attention_heads": 2}
_TOWER |= {"patch_size": 4, "initializer_range": 0.1}
_NORMALISED = {"do_normalize": True, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
_TILE_TAGS = [f"<row_{row}_col_{column}>" for row in (1, 2, 3) for column in (1, 2, 3)]
_GEMMA_4_TOKENS = {"image_token_id": "<|image|>", "boi_token_id": "<|image>", "eoi_token_id": "<image|>"}
_GEMMA_4_PIXELS = {"patch_size": 4, "pooling_kernel_size": 2, "max_soft_tokens": 70}

# For each layout: its control tokens by their config fields, what its template writes for a picture, and the
# fields of its wrapper, of its tower and of its image processor.
_LAYOUTS = {
    PictureLayout.SMOLVLM: SimpleNamespace(
        tokens={"image_token_id": "<image>"},
        other_tokens=["<fake_token_around_image>", "<global-img>", "<end_of_utterance>", *_TILE_TAGS],
        mark="<image>",
        wrapper={"scale_factor": 2},
        tower=_TOWER | {"image_size": 32},
        pixels=_NORMALISED | {"size": {"longest_edge": 64}, "max_image_size": {"longest_edge": 32}},
    ),
    PictureLayout.GEMMA_3: SimpleNamespace(
        tokens={
            "image_token_index": "<image_soft_token>",
            "boi_token_index": "<start_of_image>",
            "eoi_token_index": "<end_of_image>",
        },
        mark="<start_of_image>",
        wrapper={"mm_tokens_per_image": 64},
        tower=_TOWER | {"image_size": 64, "vision_use_head": False},
        pixels=_NORMALISED | {"size": {"height": 64, "width": 64}},
    ),
    PictureLayout.GEMMA_4: SimpleNamespace(
        tokens=_GEMMA_4_TOKENS,
        mark="<|image|>",
        tower=_TOWER
        | {"num_key_value_heads": 2, "head_dim": 16, "position_embedding_size": 160, "pooling_kernel_size": 2}
        | {"standardize": True, "use_clipped_linears": True},
        pixels=_GEMMA_4_PIXELS,
    ),
    PictureLayout.GEMMA_4_UNIFIED: SimpleNamespace(
        tokens=_GEMMA_4_TOKENS,
        mark="<|image|>",
        tower={"patch_size": 4, "pooling_kernel_size": 2, "mm_embed_dim": 32, "output_proj_dims": 32}
        | {"mm_posemb_size": 80},
        pixels=_GEMMA_4_PIXELS,
    ),
    PictureLayout.QWEN: SimpleNamespace(
        tokens={
            "image_token_id": "<|image_pad|>",
            "vision_start_token_id": "<|vision_start|>",
            "vision_end_token_id": "<|vision_end|>",
        },
        mark="<|vision_start|><|image_pad|><|vision_end|>",
        tower={"hidden_size": 32, "intermediate_size": 40, "depth": 3, "num_heads": 2, "out_hidden_size": 72}
        | {"patch_size": 4, "num_position_embeddings": 64, "initializer_range": 0.1},
        pixels=_NORMALISED | {"patch_size": 4, "size": {"shortest_edge": 64, "longest_edge": 1 << 24}},
    ),
    PictureLayout.PIXTRAL: SimpleNamespace(
        tokens={"image_token_index": "[IMG]"},
        other_tokens=["[IMG_BREAK]", "[IMG_END]"],
        mark="[IMG]",
        tower=_TOWER | {"head_dim": 16, "image_size": 1540},
        pixels=_NORMALISED | {"patch_size": 4, "size": {"longest_edge": 1540}},
    ),
}
# MARK is replaced.
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.content is string %}{{ m.content }}{% else %}{% for block in m.content %}"
    "{{ 'MARK' if block.type == 'image' else block.text }}{% endfor %}{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

_LOOKS_AHEAD = {"use_bidirectional_attention": "vision"}
_PER_LAYER = {"vocab_size_per_layer_input": 288}
_PARTLY_TURNED = {"rope_type": "default", "rope_theta": 50.0, "partial_rotary_factor": 0.5}
# Looking ahead shows in later tokens only through the cache of a later layer, so each type comes twice.
_BOTH_TYPES = ["sliding_attention", "full_attention"]
_FOUR_LAYERS = {"num_hidden_layers": 4, "layer_types": 2 * _BOTH_TYPES}
_MORE_CHANGES = {
    "gemma3": _FOUR_LAYERS,
    "gemma4": _PER_LAYER | {"num_hidden_layers": 6, "layer_types": 3 * _BOTH_TYPES},
    "gemma4, unified": _LOOKS_AHEAD
    | _FOUR_LAYERS
    | {"sliding_window": 80},  # as published, no picture exceeds the window
    "qwen3-vl": {"num_hidden_layers": 3},
    "qwen3.5": {"rope_parameters": _PARTLY_TURNED | {"mrope_section": [3, 2, 1]}},
}
SEEING = {
    name: (kind, changes | _MORE_CHANGES.get(name, {}))
    for name, (kind, changes) in WRAPPED.items()
    if kind in TOWERS
}
SEEING["gemma4, looking ahead"] = ("gemma4", SEEING["gemma4"][1] | _LOOKS_AHEAD)


def noise(width, height, seed=0):
    """A picture of random colours."""
    colours = np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)
    return as_image(Pillow.fromarray(colours), f"noise {seed}.png")


def as_image(picture, name="picture.png"):
    file = io.BytesIO()
    picture.save(file, "PNG")
    return Image(name, "image/png", file.getvalue())


def save_seeing_model(folder, case):
    kind, changes = SEEING[case]
    layout = _LAYOUTS[TOWERS[kind].layout]
    special = [*SPECIAL, *layout.tokens.values(), *getattr(layout, "other_tokens", [])]
    tokenizer = byte_tokenizer(TEMPLATE.replace("MARK", layout.mark), special=special)
    tokenizer.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(layout.pixels))

    text = deepcopy(ODD_SIZES | {"vocab_size": 288, "max_position_embeddings": 2048} | changes)
    tower = layout.tower | ({"deepstack_visual_indexes": [0, 1]} if kind.startswith("qwen3_vl") else {})
    ids = {field: tokenizer.convert_tokens_to_ids(token) for field, token in layout.tokens.items()}
    wrapper = getattr(layout, "wrapper", {})
    config = AutoConfig.for_model(kind, text_config=text, vision_config=dict(tower), **ids, **wrapper)

    torch.manual_seed(0)
    network = AutoModelForImageTextToText.from_config(config)
    with torch.no_grad():
        make_every_weight_matter(network)
        steady_the_routers(network)
        for name, weight in network.named_parameters():
            if name.endswith("mm_input_projection_weight"):  # it starts as zeros, and no picture would show
                weight.normal_(0, 0.2)
    network.to(torch.bfloat16).save_pretrained(folder)
    return folder


class WholeModel:
    """transformers' whole model in float32, with its own processor's way of writing a picture out."""

    def __init__(self, folder):
        self.network = AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager"
        )
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self._layout = TOWERS[self.network.config.model_type].layout

    def inputs(self, messages):
        """Each message is a role and a list of texts and `Image`s."""
        conversation = [{"role": role, "content": list(map(_block, blocks))} for role, blocks in messages]
        text = self.tokenizer.apply_chat_template(conversation, tokenize=False, add_generation_prompt=True)
        pictures = [Pillow.open(io.BytesIO(image.data)) for image in images_in(messages)]
        mark, replacements, pixels = _PROCESSORS[self._layout](pictures)

        first, *rest = text.split(mark)
        text = first + "".join(picture + after for picture, after in zip(replacements, rest, strict=True))
        return self.tokenizer.encode(text, add_special_tokens=False), pixels

    @torch.inference_mode()
    def logits(self, tokens, pixels):
        """[tokens, vocabulary]"""
        ids = torch.tensor([[int(token) for token in tokens]])
        is_picture = (ids == self.network.config.image_token_id).long()
        types = {_TYPE_ARGUMENTS[self._layout]: is_picture} if self._layout in _TYPE_ARGUMENTS else {}
        return self.network(input_ids=ids, **pixels, **types, use_cache=False).logits[0].numpy()


CHAT = [
    ("user", [noise(90, 50), noise(24, 30, seed=1), "What are these?"]),
    ("assistant", ["Noise."]),
    ("user", [noise(40, 72, seed=2), "And this one?"]),
]


def images_in(messages):
    return [block for _, blocks in messages for block in blocks if isinstance(block, Image)]


def with_pictures(tokens, sight, messages):
    of_pictures = iter([token for image in images_in(messages) for token in sight.spelled(image).tokens])
    return [next(of_pictures) if token == sight.placeholder else token for token in tokens]


def assert_reads_as_transformers(engine, sight, whole_model, tolerance):
    """Takes the engine through `CHAT`, a reply, rewinds, another chat and an edit."""
    ids, pixels = whole_model.inputs(CHAT)
    reply = [40, 41, 42]
    expected = whole_model.logits(ids + reply, pixels)
    tokens = with_pictures(ids, sight, CHAT)

    def assert_next(some_tokens, truth=expected):
        logits = engine.extend(some_tokens)
        assert relative_error(logits, truth[len(engine.tokens) - 1]) < tolerance, len(engine.tokens)

    in_pictures = [place for place, token in enumerate(tokens) if isinstance(token, PictureToken)]
    ends = [place + 1 for place in in_pictures if tokens[place].ends_tile]
    assert_next(tokens[: ends[0]])
    engine.mark()
    assert_next(tokens[ends[0] :])
    assert_next(reply[:1])

    saved = engine.save_cache()
    engine.rewind(Mark(0))
    assert_next(tokens[: in_pictures[0]])
    engine.restore_cache(saved)
    assert_next(reply[1:2])

    for length in (ends[-1] - 1, ends[-1] - 9, ends[0]):  # the first two are within a picture
        engine.rewind(engine.nearest_mark(length))
        assert_next(tokens[len(engine.tokens) : ends[-1]])
        assert_next(tokens[ends[-1] :])
        assert_next(reply[:1])

    edited = [*CHAT[:-1], ("user", [noise(40, 72, seed=3), "And this one?"])]
    same_ids, other_pixels = whole_model.inputs(edited)
    other_truth = whole_model.logits(same_ids, other_pixels)
    assert same_ids == ids
    assert relative_error(other_truth[-1], expected[len(ids) - 1]) > 2 * tolerance  # or it could pass unseen
    other_tokens = with_pictures(ids, sight, edited)
    assert_next(other_tokens[keep_common_prefix(engine, other_tokens) :], other_truth)


def _block(block):
    return {"type": "image"} if isinstance(block, Image) else {"type": "text", "text": block}


def _from_transformers(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"transformers.models.{module}"), name)


def _process(layout, processor, pictures, **options):
    image_processor = _from_transformers(processor).from_dict(deepcopy(_LAYOUTS[layout].pixels))
    return image_processor, dict(image_processor(pictures, return_tensors="pt", **options))


def _replacements(processor, processed, count, **fields):
    """Most whole processors cannot be built without torchvision, so their method gets only their fields."""
    kind = processor.partition(".")[0]
    with pytest.MonkeyPatch.context() as patch:
        if kind in ("gemma4", "pixtral"):  # their modules take a helper from the one that is on torchvision
            prefix = f"transformers.models.{kind}.image_processing"
            patch.setitem(sys.modules, f"{prefix}_{kind}", import_module(f"{prefix}_pil_{kind}"))
        replace = _from_transformers(processor).replace_image_token
    return [replace(SimpleNamespace(**fields), processed, index) for index in range(count)]


def _smolvlm(pictures):
    """A picture that fits one tile is not blown up."""
    processor = "idefics3.image_processing_pil_idefics3.Idefics3ImageProcessorPil"
    fields = {"fake_image_token": "<fake_token_around_image>", "global_image_tag": "<global-img>"}
    replacements = []
    tiles = []
    for picture in pictures:
        size = {"longest_edge": 32 if max(picture.size) <= 32 else 64}
        _, pixels = _process(
            PictureLayout.SMOLVLM, processor, [[picture]], size=size, return_row_col_info=True
        )
        tiles.append(pixels["pixel_values"])
        whole = "idefics3.processing_idefics3.Idefics3Processor"
        replacements += _replacements(whole, pixels, 1, image_token="<image>", image_seq_len=16, **fields)
    return "<image>", replacements, {"pixel_values": torch.cat(tiles, 1)}


def _gemma3(pictures):
    processor = "gemma3.image_processing_pil_gemma3.Gemma3ImageProcessorPil"
    image_processor, pixels = _process(PictureLayout.GEMMA_3, processor, pictures)
    tokenizer = byte_tokenizer()
    vars(tokenizer).update(
        boi_token="<start_of_image>", eoi_token="<end_of_image>", image_token="<image_soft_token>"
    )
    vars(tokenizer).update(boi_token_id=0, image_token_id=0)
    whole = _from_transformers("gemma3.processing_gemma3.Gemma3Processor")
    sequence = whole(image_processor, tokenizer, image_seq_length=64).full_image_sequence
    return "<start_of_image>", [sequence] * len(pictures), {"pixel_values": pixels["pixel_values"]}


def _gemma4(pictures):
    processor = "gemma4.image_processing_pil_gemma4.Gemma4ImageProcessorPil"
    _, pixels = _process(PictureLayout.GEMMA_4, processor, pictures)
    fields = {"image_token": "<|image|>", "boi_token": "<|image>", "eoi_token": "<image|>"}
    replacements = _replacements("gemma4.processing_gemma4.Gemma4Processor", pixels, len(pictures), **fields)
    del pixels["num_soft_tokens_per_image"]
    return "<|image|>", replacements, pixels


def _gemma4_unified(pictures):
    """Its processor needs torchvision. It joins each square of Gemma 4's patches into one, as this does."""
    mark, replacements, pixels = _gemma4(pictures)
    values = torch.zeros(len(pictures), 70, 8 * 8 * 3)
    positions = torch.full((len(pictures), 70, 2), -1)
    for number, (patches, places) in enumerate(zip(*pixels.values(), strict=True)):
        columns, rows = ((places.max(0).values + 1) // 2).tolist()
        squares = (
            patches[: 4 * rows * columns].view(rows, 2, columns, 2, 4, 4, 3).permute(0, 2, 1, 4, 3, 5, 6)
        )
        values[number, : rows * columns] = squares.flatten(2).flatten(0, 1)
        positions[number, : rows * columns] = torch.tensor(
            [(x, y) for y in range(rows) for x in range(columns)]
        )
    return mark, replacements, {"pixel_values": values, "image_position_ids": positions}


def _qwen(pictures):
    processor = "qwen2_vl.image_processing_pil_qwen2_vl.Qwen2VLImageProcessorPil"
    image_processor, pixels = _process(PictureLayout.QWEN, processor, pictures)
    whole = "qwen3_vl.processing_qwen3_vl.Qwen3VLProcessor"
    fields = {"image_token": "<|image_pad|>", "image_processor": image_processor}
    return "<|image_pad|>", _replacements(whole, pixels, len(pictures), **fields), pixels


def _pixtral(pictures):
    processor = "pixtral.image_processing_pil_pixtral.PixtralImageProcessorPil"
    _, pixels = _process(PictureLayout.PIXTRAL, processor, pictures, patch_size=8)
    fields = {"image_token": "[IMG]", "image_break_token": "[IMG_BREAK]", "image_end_token": "[IMG_END]"}
    whole = "pixtral.processing_pixtral.PixtralProcessor"
    replacements = _replacements(whole, pixels, len(pictures), patch_size=4, spatial_merge_size=2, **fields)
    return "[IMG]", replacements, pixels


_PROCESSORS = {
    PictureLayout.SMOLVLM: _smolvlm,
    PictureLayout.GEMMA_3: _gemma3,
    PictureLayout.GEMMA_4: _gemma4,
    PictureLayout.GEMMA_4_UNIFIED: _gemma4_unified,
    PictureLayout.QWEN: _qwen,
    PictureLayout.PIXTRAL: _pixtral,
}
_TYPE_ARGUMENTS = {
    PictureLayout.GEMMA_3: "token_type_ids",
    PictureLayout.GEMMA_4: "mm_token_type_ids",
    PictureLayout.GEMMA_4_UNIFIED: "mm_token_type_ids",
    PictureLayout.QWEN: "mm_token_type_ids",
}
