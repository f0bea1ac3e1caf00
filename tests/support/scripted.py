"""An engine that writes what it is told to, for exact streams and faults."""

import threading

import numpy as np

from backend import Chat, PromptProgress, Settings
from backend.engines.protocol import Mark, SavedCache
from backend.generation.vocabulary import Vocabulary
from backend.loading.info import LoadedParts, ModelInfo
from backend.runtime.local_model import LocalModel
from backend.runtime.scheduler import Scheduler
from tests.support.tokenizers import byte_tokenizer


class ScriptedEngine:
    """Each reply follows the next script, and the last one repeats.

    A script is a list of text, logits, an exception to raise, or an event to wait for.
    Without `can_crop` it acts as a recurrent model does, and refuses to go back to a length with no mark.
    """

    name = "scripted"
    keeps_marks = True
    slack = 0
    prompt_step = 1_000_000
    bytes_per_token = 1000

    def __init__(self, vocabulary, scripts, can_crop=True):
        self.vocabulary = vocabulary
        self.scripts = list(scripts)
        self.can_crop = can_crop
        self.tokens = []
        self.marks = set()
        self.tokens_read = 0  # in all, so a token that is read twice counts twice
        self.saves = 0
        self.prompts = []  # of replies only
        self.steps = []
        self._prompt_length = None  # while a script plays

    @property
    def last_prompt(self):
        return self.vocabulary.decode(self.prompts[-1])

    @property
    def cached_text(self):
        return self.vocabulary.decode(list(self.tokens))

    def start_script(self, unread):
        """The script begins once this many more tokens have been read."""
        script = self.scripts.pop(0) if len(self.scripts) > 1 else self.scripts[0]
        self._prompt_length = len(self.tokens) + unread
        self.steps = []
        for part in [script] if isinstance(script, str) else script:
            self.steps += self.vocabulary.encode(part) if isinstance(part, str) else [part]

    def end_script(self):
        self._prompt_length = None

    def extend(self, tokens):
        if self._prompt_length is not None and len(self.tokens) >= self._prompt_length:
            self._pass_over(tokens[1:])
        self.tokens += tokens
        self.tokens_read += len(tokens)
        if len(self.tokens) == self._prompt_length:
            self.prompts.append(list(self.tokens))
        return self.logits()

    def _pass_over(self, forced):
        """Tokens that a grammar forces get no step of their own, but they are in the script."""
        for token in forced:
            place = next((at for at, step in enumerate(self.steps) if isinstance(step, int)), None)
            if place is None or self.steps[place] != token:
                return
            del self.steps[place]

    def logits(self):
        step = self._next_step()
        if isinstance(step, Exception):
            raise step
        if isinstance(step, np.ndarray):
            return step
        logits = np.zeros(len(self.vocabulary.tokenizer), np.float32)
        logits[step] = 100
        return logits

    def _next_step(self):
        end_of_turn = self.vocabulary.tokenizer.eos_token_id
        if self._prompt_length is None or len(self.tokens) < self._prompt_length:
            return end_of_turn
        while self.steps and isinstance(self.steps[0], threading.Event):
            assert self.steps.pop(0).wait(60)
        return self.steps.pop(0) if self.steps else end_of_turn

    def mark(self, length=None, passing=False):
        mark = Mark(len(self.tokens) if length is None else length)
        assert self.nearest_mark(mark.length) == mark, f"{mark.length} is out of reach"
        self.marks.add(mark.length)
        return mark

    def unmark(self, mark):
        self.marks.discard(mark.length)

    def nearest_mark(self, length):
        if self.can_crop or length >= len(self.tokens):
            return Mark(min(length, len(self.tokens)))
        return Mark(max((mark for mark in self.marks if mark <= length), default=0))

    def rewind(self, mark):
        assert self.nearest_mark(mark.length) == mark, f"there is no mark at {mark.length}"
        del self.tokens[mark.length :]
        self.marks = {length for length in self.marks if length <= mark.length}

    def saved_cache_size(self):
        return len(self.tokens) * self.bytes_per_token

    def save_cache(self):
        self.saves += 1
        return SavedCache(tuple(self.tokens), self.saved_cache_size(), set(self.marks))

    def restore_cache(self, saved):
        self.tokens = list(saved.tokens)
        self.marks = saved.contents


class Pause(threading.Event):
    """A step of a script that tells when it has been reached, and lasts until it is set."""

    def __init__(self):
        super().__init__()
        self.reached = threading.Event()

    def wait(self, timeout=None):
        self.reached.set()
        return super().wait(timeout)


class _ScriptScheduler(Scheduler):
    """Starts a script with each reply, and lets reading ahead and the inspector use none up."""

    def run(self, use, work, cancelled):
        def scripted_work(engine):
            for item in work(engine):
                if isinstance(item, PromptProgress) and item.done == 0:
                    engine.start_script(item.total)
                yield item

        return super().run(use, scripted_work, cancelled)

    def run_between_others(self, use, work):
        def unscripted_work(engine):
            engine.end_script()
            yield from work(engine)

        return super().run_between_others(use, unscripted_work)


class ScriptedModel(LocalModel):
    def __init__(
        self,
        *scripts,
        tokenizer=None,
        context=100_000,
        name="test/scripted",
        can_crop=True,
        engine_class=ScriptedEngine,
    ):
        vocabulary = Vocabulary(tokenizer or byte_tokenizer())
        self.engine = engine_class(vocabulary, scripts, can_crop)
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
        self.scheduler = _ScriptScheduler(self.engine, name)

    def unload(self):
        """Tests load the same one again."""


def answer(model, text="Hi", chat=None, raw=False, **settings):
    """Runs a reply to its end and gives its message."""
    reply = model.reply(chat or Chat(settings=Settings(**settings)), text, raw=raw)
    list(reply)
    return reply.message
