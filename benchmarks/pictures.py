"""SmolVLM beside transformers: its answers about drawn pictures, and its speed."""

import io
import time
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch
import transformers
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont
from transformers.models.idefics3.image_processing_pil_idefics3 import Idefics3ImageProcessorPil

from backend import Settings, load_model
from backend.catalog.starters import seeing_starters
from backend.chat.events import Text
from backend.chat.parts import Image
from backend.generation.request import Request, Turn
from backend.loading.hardware import cpu_has_bfloat16
from backend.runtime.local_model import LocalModel
from benchmarks.common import Arms, Figures, argument_parser, folder_of, interleaved

SIDE = 512  # pixels, which is one of SmolVLM-256M's tiles
_LONG_QUESTION = "Describe this picture in as much detail as you can."
_ANSWER_TOKENS = 16


class Question(NamedTuple):
    picture: Pillow.Image
    text: str
    answer: str  # a word that the reply should have


def shape(kind: str, colour: str) -> Pillow.Image:
    picture = Pillow.new("RGB", (SIDE, SIDE), "white")
    draw = ImageDraw.Draw(picture)
    if kind == "circle":
        draw.circle((256, 256), 160, fill=colour)
    else:
        draw.regular_polygon((256, 256, 190), {"triangle": 3, "square": 4}[kind], fill=colour)
    return picture


def sign(text: str) -> Pillow.Image:
    picture = Pillow.new("RGB", (SIDE, SIDE), "white")
    ImageDraw.Draw(picture).text((256, 256), text, "black", ImageFont.load_default(110), anchor="mm")
    return picture


def questions() -> list[Question]:
    return [
        Question(shape("circle", "red"), "What colour is the circle?", "red"),
        Question(sign("HELLO"), "What word is written here?", "hello"),
        Question(shape("square", "blue"), "What colour is the square?", "blue"),
        Question(shape("triangle", "green"), "What shape is this?", "triangle"),
        Question(shape("circle", "black"), "What shape is this?", "circle"),
        Question(sign("742"), "What number is written here?", "742"),
    ]


def as_image(picture: Pillow.Image) -> Image:
    file = io.BytesIO()
    picture.save(file, "PNG")
    return Image("drawing.png", "image/png", file.getvalue())


class Peer:
    """transformers' own processor and `generate`. Like Caesura, it leaves the picture its size."""

    def __init__(self, name: str, dtype: torch.dtype) -> None:
        folder = folder_of(name)
        # Put together here, since `AutoProcessor` wants torchvision in some releases.
        settings, _ = transformers.Idefics3Processor.get_processor_dict(folder)
        self._processor = transformers.Idefics3Processor(
            Idefics3ImageProcessorPil.from_pretrained(folder),
            transformers.AutoTokenizer.from_pretrained(folder),
            image_seq_len=settings["image_seq_len"],
            chat_template=settings["chat_template"],
        )
        self._network = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=dtype)

    def inputs(self, picture: Pillow.Image, question: str) -> Any:
        content = [{"type": "image"}, {"type": "text", "text": question}]
        prompt = self._processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        size = {"longest_edge": max(picture.size)}
        return self._processor(text=prompt, images=[picture], size=size, return_tensors="pt")

    def answer(self, picture: Pillow.Image, question: str) -> str:
        inputs = self.inputs(picture, question)
        tokens = self._network.generate(**inputs, do_sample=False, max_new_tokens=_ANSWER_TOKENS)[0]
        written = tokens[inputs["input_ids"].shape[1] :]
        return str(self._processor.decode(written, skip_special_tokens=True)).strip()

    def speed(self, picture: Pillow.Image, tokens: int) -> Figures:
        started = time.perf_counter()
        arrivals: list[float] = []

        def note_arrival(ids: torch.Tensor, _scores: object) -> torch.Tensor:
            arrivals.append(time.perf_counter())
            return torch.zeros(len(ids), dtype=torch.bool)

        self._network.generate(
            **self.inputs(picture, _LONG_QUESTION),
            do_sample=False,
            min_new_tokens=tokens,
            max_new_tokens=tokens,
            stopping_criteria=[note_arrival],
        )
        return {"first token": arrivals[0] - started, "decode": (tokens - 1) / (arrivals[-1] - arrivals[0])}


def request_about(picture: Pillow.Image, question: str, tokens: int = _ANSWER_TOKENS) -> Request:
    settings = Settings(temperature=0, max_tokens=tokens, reduce_repetition=False)
    return Request(turns=(Turn("user", question, images=(as_image(picture),)),), settings=settings)


def answer(model: LocalModel, picture: Pillow.Image, question: str) -> str:
    events = model.generate(request_about(picture, question))
    return "".join(event.text for event in events if isinstance(event, Text)).strip()


def speed(model: LocalModel, picture: Pillow.Image, tokens: int) -> Figures:
    """Through the whole reply loop. As in the peer's arm, the model may not end its turn early."""
    never_ending = dict.fromkeys(model.info.end_tokens, -100.0)
    request = replace(request_about(picture, _LONG_QUESTION, tokens), logit_bias=never_ending)
    started = time.perf_counter()
    generation = model.generate(request)
    arrivals = [time.perf_counter() for event in generation if isinstance(event, Text)]
    assert generation.ending and generation.ending.tokens_per_second
    return {"first token": arrivals[0] - started, "decode": generation.ending.tokens_per_second}


def compare_answers(model: LocalModel, asked: list[Question], peers_answers: list[str]) -> None:
    right = 0
    same = 0
    for (picture, text, expected), theirs in zip(asked, peers_answers, strict=True):
        ours = answer(model, picture, text)
        right += expected in ours.casefold()
        same += ours == theirs
        print(f"{text} ({expected})  Caesura: {ours!r}  transformers: {theirs!r}", flush=True)
    print(
        f"{model.info.weight_format}: {right} of {len(asked)} right, {same} in the same words as transformers"
    )


def compare_speed(models: list[LocalModel], peers: dict[str, Peer], tokens: int, runs: int) -> None:
    # Each run has a picture of its own, so that no cache has seen it.
    shades = (shape("circle", f"rgb({shade}, 0, 0)") for shade in range(254, 0, -1))

    def speed_on_new_picture(model: LocalModel) -> Figures:
        return speed(model, next(shades), tokens)

    ours: Arms = {
        f"Caesura, {model.info.weight_format}": partial(speed_on_new_picture, model) for model in models
    }
    theirs: Arms = {name: partial(peer.speed, shape("circle", "red"), tokens) for name, peer in peers.items()}
    figures = interleaved(ours | theirs, runs)

    for name, found in figures.items():
        print(f"{name}: {found['decode']:.1f} tokens a second, the first after {found['first token']:.2f} s")
    best = max(figures[name]["decode"] for name in peers)
    for name in ours:
        print(f"{name} decodes {figures[name]['decode'] / best:.2f} times as fast as transformers' best")


def load(name: str, int8: bool) -> LocalModel:
    model = load_model(name, device="cpu", int8=int8)
    assert isinstance(model, LocalModel)
    model.speculate = False  # a description repeats itself, which would flatter the engine
    return model


def main() -> None:
    parser = argument_parser(__doc__)
    parser.set_defaults(model=seeing_starters()[0].name)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--questions", type=int, default=len(questions()))
    arguments = parser.parse_args()

    models = [load(arguments.model, int8) for int8 in (False, True)]
    dtypes = [torch.float32, torch.bfloat16] if cpu_has_bfloat16() else [torch.float32]
    peers = {f"transformers, {dtype}": Peer(arguments.model, dtype) for dtype in dtypes}

    asked = questions()[: arguments.questions]
    in_float32 = next(iter(peers.values()))
    peers_answers = [in_float32.answer(question.picture, question.text) for question in asked]
    for model in models:
        compare_answers(model, asked, peers_answers)
    compare_speed(models, peers, arguments.tokens, arguments.runs)


if __name__ == "__main__":
    main()
