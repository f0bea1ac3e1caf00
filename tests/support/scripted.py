"""An engine that writes what it is told to, for exact streams and faults."""

import threading

import numpy as np

from backend import Chat, Settings
from backend.engines.protocol import CroppableCache
from backend.generation.vocabulary import Vocabulary
from backend.loading.info import LoadedParts, ModelInfo
from backend.runtime.local_model import LocalModel
from tests.support.tokenizers import byte_tokenizer


class ScriptedEngine(CroppableCache):
    """Each reply follows the next script, and the last one repeats.

    A script is a list of text, logits, an exception to raise, or an event to wait for.
    """

    name = "scripted"
    can_crop = False
    prompt_step = 1_000_000

    def __init__(self, vocabulary, scripts):
        self.vocabulary = vocabulary
        self.scripts = list(scripts)
        self.tokens = []
        self.prompts = []
        self.steps = []

    def rewind(self, mark):
        del self.tokens[mark.length :]
        script = self.scripts.pop(0) if len(self.scripts) > 1 else self.scripts[0]
        self.prompt_is_next = True
        self.steps = []
        for part in [script] if isinstance(script, str) else script:
            self.steps += self.vocabulary.encode(part) if isinstance(part, str) else [part]

    def extend(self, tokens):
        self.tokens += tokens
        if self.prompt_is_next:
            self.prompts.append(list(self.tokens))
            self.prompt_is_next = False
        while self.steps and isinstance(self.steps[0], threading.Event):
            assert self.steps.pop(0).wait(60)
        step = self.steps.pop(0) if self.steps else self.vocabulary.tokenizer.eos_token_id
        if isinstance(step, Exception):
            raise step
        if isinstance(step, np.ndarray):
            return step
        logits = np.zeros(len(self.vocabulary.tokenizer), np.float32)
        logits[step] = 100
        return logits

    @property
    def last_prompt(self):
        return self.vocabulary.decode(self.prompts[-1])


class ScriptedModel(LocalModel):
    def __init__(self, *scripts, tokenizer=None, context=100_000, name="test/scripted"):
        vocabulary = Vocabulary(tokenizer or byte_tokenizer())
        self.engine = ScriptedEngine(vocabulary, scripts)
        info = ModelInfo(
            name=name,
            device="cpu",
            int8=True,
            float_format="float32",
            engine="scripted",
            weight_bytes=1,
            context_length=context,
            max_context_length=context,
            defaults=Settings(temperature=0),
        )
        super().__init__(
            LoadedParts(info, self.engine, vocabulary, frozenset([vocabulary.tokenizer.eos_token_id]))
        )

    def unload(self):
        """Tests load the same one again."""


def answer(model, text="Hi", chat=None, raw=False, **settings):
    """Runs a reply to its end and gives its message."""
    reply = model.reply(chat or Chat(settings=Settings(**settings)), text, raw=raw)
    list(reply)
    return reply.message
