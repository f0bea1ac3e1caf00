"""Fifteen published chat templates: what each must give, and a short stand-in that behaves the same.

The published files are not part of the project. `CAESURA_TEST_TEMPLATES` names a folder that has them.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.scripted import ScriptedModel
from tests.support.tokenizers import CHATML, byte_tokenizer

FOLDER_VARIABLE = "CAESURA_TEST_TEMPLATES"


@dataclass(frozen=True, kw_only=True)
class Template:
    file: str
    source: str  # the stand-in, until `published` replaces it
    tokens: str  # those that mark turns
    end: str  # the token with which the model ends its turn
    with_system: str  # in a prompt whose system prompt is "Be brief"
    # The end of the prompt for "Two", after "One" got the answer "Four." and any reasoning "Add them.".
    second_turn: str

    markers: str = ""  # those of the reasoning
    reply: str = "{answer}"  # as the model writes it while reasoning is on
    on_by_default: bool | None = None
    when_on: str = ""  # in the prompt only while the switch is on
    when_off: str = ""
    efforts: dict[str, str] = field(default_factory=dict)  # each in the prompt only at its level
    default_effort: str | None = None

    @property
    def reasons(self):
        return "{reasoning}" in self.reply

    def published(self):
        if not os.environ.get(FOLDER_VARIABLE):
            pytest.skip(f"{FOLDER_VARIABLE} names no folder of published chat templates")
        return (Path(os.environ[FOLDER_VARIABLE]) / f"{self.file}.jinja").read_text("utf-8")

    def script(self, reasoning="Add them.", answer="Four."):
        return self.reply.format(reasoning=reasoning, answer=answer) + self.end

    def model(self, *scripts, markers_are="special", **options):
        """Its files name only </s> as an end token. `markers_are` special, merely added, or text."""
        special = ["<s>", "</s>", *self.tokens.split()]
        if markers_are == "special":
            special += self.markers.split()
        tokenizer = byte_tokenizer(self.source, special=special)
        tokenizer.add_tokens(["thought"])  # a label, which real vocabularies have as one token
        if markers_are == "added":
            tokenizer.add_tokens(self.markers.split())
        return ScriptedModel(*scripts, tokenizer=tokenizer, **options)


def _each(message, reply_start, first=""):
    """A template that writes `first`, then each message `m`, and then the start of the reply."""
    loop = "{% for m in messages %}" + message + "{% endfor %}"
    return first + loop + "{% if add_generation_prompt %}" + reply_start + "{% endif %}"


_HAS_SYSTEM = "messages[0].role == 'system'"
_IS_LAST_REPLY = "m.role == 'assistant' and loop.last"
_THINK = "<think> </think>"
_CHATML = {
    "tokens": "<|im_start|> <|im_end|>",
    "end": "<|im_end|>",
    "with_system": "<|im_start|>system\nBe brief<|im_end|>\n<|im_start|>user\n",
    "second_turn": "<|im_start|>user\nOne<|im_end|>\n<|im_start|>assistant\nFour.<|im_end|>\n"
    "<|im_start|>user\nTwo<|im_end|>\n<|im_start|>assistant\n",
}
_CHATML_WITH_LAST_REASONING = (
    "<|im_start|>{{ m.role }}\n"
    f"{{% if {_IS_LAST_REPLY} %}}<think>\n{{{{ m.reasoning_content }}}}\n</think>\n\n{{% endif %}}"
    "{{ m.content }}<|im_end|>\n"
)
_EMPTY_THOUGHT = "<think>\n\n</think>\n"

TEMPLATES = {
    "qwen2.5": Template(file="Qwen-Qwen2.5-7B-Instruct", source=CHATML, **_CHATML),
    "lfm2.5": Template(
        file="LFM2.5-Instruct",
        source="<s>" + CHATML.replace("m.content", "(m.content | string).split('</think>')[-1]"),
        **_CHATML,
    ),
    "llama-3.2": Template(
        file="meta-llama-Llama-3.2-3B-Instruct",
        source=_each(
            "<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n{{ m.content | trim }}<|eot_id|>",
            "<|start_header_id|>assistant<|end_header_id|>\n\n",
            first="<s>",
        ),
        tokens="<|start_header_id|> <|end_header_id|> <|eot_id|>",
        end="<|eot_id|>",
        with_system="\n\nBe brief<|eot_id|><|start_header_id|>user",
        second_turn="One<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\nFour.<|eot_id|>"
        "<|start_header_id|>user<|end_header_id|>\n\nTwo<|eot_id|>"
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
    ),
    "phi-3.5": Template(
        file="microsoft-Phi-3.5-mini-instruct",
        source=_each("<|{{ m.role }}|>\n{{ m.content }}<|end|>\n", "<|assistant|>\n{% else %}</s>"),
        tokens="<|system|> <|user|> <|assistant|> <|end|>",
        end="<|end|>",
        with_system="<|system|>\nBe brief<|end|>\n<|user|>\n",
        second_turn="<|user|>\nOne<|end|>\n<|assistant|>\nFour.<|end|>\n<|user|>\nTwo<|end|>\n<|assistant|>\n",
    ),
    "gemma-2": Template(
        file="google-gemma-2-2b-it",
        source=_each(
            "{{ raise_exception('No system role') if m.role == 'system' }}"
            "<start_of_turn>{{ m.role | replace('assistant', 'model') }}\n{{ m.content }}<end_of_turn>\n",
            "<start_of_turn>model\n",
            first="<s>",
        ),
        tokens="<start_of_turn> <end_of_turn>",
        end="<end_of_turn>",
        with_system="<s><start_of_turn>user\nBe brief\n\nOne<end_of_turn>",
        second_turn="One<end_of_turn>\n<start_of_turn>model\nFour.<end_of_turn>\n"
        "<start_of_turn>user\nTwo<end_of_turn>\n<start_of_turn>model\n",
    ),
    "qwen3": Template(
        file="Qwen-Qwen3-0.6B",
        source=_each(
            _CHATML_WITH_LAST_REASONING,
            f"<|im_start|>assistant\n{{% if enable_thinking is false %}}{_EMPTY_THOUGHT}\n{{% endif %}}",
        ),
        **_CHATML,
        markers=_THINK,
        reply="<think>\n{reasoning}</think>\n\n{answer}",
        on_by_default=True,
        when_off=f"assistant\n{_EMPTY_THOUGHT}\n",
    ),
    "qwen3.5": Template(
        file="Qwen3.5-4B",
        source=_each(
            _CHATML_WITH_LAST_REASONING,
            "<|im_start|>assistant\n<think>\n{{ '\n</think>\n\n' if enable_thinking is false }}",
        ),
        **_CHATML | {"second_turn": _CHATML["second_turn"] + "<think>\n"},
        markers=_THINK,
        reply="{reasoning}</think>\n\n{answer}",
        on_by_default=True,
        when_off=f"assistant\n{_EMPTY_THOUGHT}\n",
    ),
    "smollm3": Template(
        file="HuggingFaceTB-SmolLM3-3B",
        source=_each(
            "{% if m.role != 'system' %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endif %}",
            f"<|im_start|>assistant\n{{% if off %}}{_EMPTY_THOUGHT}{{% endif %}}",
            first=f"{{% set own = messages[0].content if {_HAS_SYSTEM} else '' %}}"
            "{% set off = '/no_think' in own or (enable_thinking is false and '/think' not in own) %}"
            "<|im_start|>system\nReasoning Mode: {{ '/no_think' if off else '/think' }}\n\n"
            "{{ own | replace('/no_think', '') | replace('/think', '') | trim }}\n\n<|im_end|>\n",
        ),
        **_CHATML | {"with_system": "\n\nBe brief\n\n<|im_end|>\n<|im_start|>user\n"},
        markers=_THINK,
        reply="<think>\n{reasoning}</think>\n\n{answer}",
        on_by_default=True,
        when_on="Reasoning Mode: /think",
        when_off=f"assistant\n{_EMPTY_THOUGHT}",
    ),
    "deepseek-r1": Template(
        file="deepseek-ai-DeepSeek-R1-Distill-Qwen-32B",
        source=_each(
            "{{ {'user': '<｜User｜>', 'assistant': '<｜Assistant｜>'}[m.role] }}{{ m.content }}"
            "{{ '<｜end▁of▁sentence｜>' if m.role == 'assistant' }}",
            "<｜Assistant｜><think>\n{{ '' if enable_thinking else '</think>' }}",
            first="<s>",
        ),
        tokens="<｜User｜> <｜Assistant｜> <｜end▁of▁sentence｜>",
        end="<｜end▁of▁sentence｜>",
        with_system="<s>Be brief<｜User｜>One",
        second_turn="One<｜Assistant｜>Four.<｜end▁of▁sentence｜><｜User｜>Two<｜Assistant｜><think>\n",
        markers=_THINK,
        reply="{reasoning}</think>\n\n{answer}",
        on_by_default=False,
        when_off="<think>\n</think>",
    ),
    "glm-4.7": Template(
        file="GLM-4.7-Flash",
        source=_each(
            f"<|{{{{ m.role }}}}|>{{{{ '<think>' + m.reasoning_content if {_IS_LAST_REPLY} }}}}"
            "{{ '</think>' if m.role == 'assistant' }}{{ m.content }}",
            "<|assistant|>{{ '</think>' if enable_thinking is false else '<think>' }}",
            first="[gMASK]<sop>",
        ),
        tokens="[gMASK] <sop> <|system|> <|user|> <|assistant|>",
        end="<|user|>",
        with_system="[gMASK]<sop><|system|>Be brief<|user|>One",
        second_turn="<|user|>One<|assistant|></think>Four.<|user|>Two<|assistant|><think>",
        markers=_THINK,
        reply="{reasoning}</think>{answer}",
        on_by_default=True,
        when_on="<|assistant|><think>",
        when_off="<|assistant|></think>",
    ),
    "granite-3.3": Template(
        file="ibm-granite-granite-3.3-2B-Instruct",
        source=_each(
            "<|start_of_role|>{{ m.role }}<|end_of_role|>{{ m.content }}<|end_of_text|>\n",
            "<|start_of_role|>assistant<|end_of_role|>",
            first=f"{{% if not {_HAS_SYSTEM} %}}<|start_of_role|>system<|end_of_role|>Help."
            "{{ ' Use <think></think> and <response></response>.' if thinking }}<|end_of_text|>\n{% endif %}",
        ),
        tokens="<|start_of_role|> <|end_of_role|> <|end_of_text|>",
        end="<|end_of_text|>",
        with_system="<|start_of_role|>system<|end_of_role|>Be brief<|end_of_text|>",
        second_turn="One<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>Four.<|end_of_text|>\n"
        "<|start_of_role|>user<|end_of_role|>Two<|end_of_text|>\n<|start_of_role|>assistant<|end_of_role|>",
        markers=f"{_THINK} <response> </response>",
        reply="<think>{reasoning}</think><response>{answer}</response>",
        on_by_default=False,
        when_on="<response></response>",
    ),
    "ministral-3": Template(
        file="mistralai-Ministral-3-14B-Reasoning-2512",
        source=_each(
            "{% if m.role == 'system' %}[SYSTEM_PROMPT]{{ m.content }}[/SYSTEM_PROMPT]"
            "{% elif m.role == 'user' %}[INST]{{ m.content }}[/INST]"
            "{% elif m.content is string %}{{ m.content }}</s>"
            "{% else %}[THINK]{{ m.content[0].thinking }}[/THINK]{{ m.content[1].text }}</s>{% endif %}",
            "",
            first="<s>",
        ),
        tokens="[SYSTEM_PROMPT] [/SYSTEM_PROMPT] [INST] [/INST]",
        end="</s>",
        with_system="<s>[SYSTEM_PROMPT]Be brief[/SYSTEM_PROMPT][INST]One",
        second_turn="[INST]One[/INST][THINK]Add them.[/THINK]Four.</s>[INST]Two[/INST]",
        markers="[THINK] [/THINK]",
        reply="[THINK]{reasoning}[/THINK]{answer}",
    ),
    "seed-oss": Template(
        file="ByteDance-Seed-OSS",
        source=_each(
            "<seed:bos>{{ m.role }}\n"
            "{{ '<seed:think>' + m.reasoning_content + '</seed:think>\n' if m.reasoning_content }}"
            "{{ m.content }}<seed:eos>",
            "<seed:bos>assistant\n{{ '<seed:think>\nNo budget.\n</seed:think>' if thinking_budget == 0 }}",
            first="{% if thinking_budget | default(-1) > 0 %}"
            "<seed:bos>system\nStay within {{ thinking_budget }} tokens<seed:eos>{% endif %}",
        ),
        tokens="<seed:bos> <seed:eos>",
        end="<seed:eos>",
        with_system="<seed:bos>system\nBe brief<seed:eos><seed:bos>user\n",
        second_turn="One<seed:eos><seed:bos>assistant\n<seed:think>Add them.</seed:think>\nFour.<seed:eos>"
        "<seed:bos>user\nTwo<seed:eos><seed:bos>assistant\n",
        markers="<seed:think> </seed:think>",
        reply="<seed:think>{reasoning}</seed:think>\n{answer}",
        on_by_default=True,
        when_off="\n</seed:think>",
        efforts={"low": "within 512 tokens", "medium": "within 4096 tokens", "high": ""},
        default_effort="high",
    ),
    "gemma-4": Template(
        file="google-gemma-4-31B-it",
        source=_each(
            "<|turn>{{ m.role | replace('assistant', 'model') }}\n{{ m.content }}<turn|>\n",
            "<|turn>model\n{{ '' if enable_thinking else '<|channel>thought\n<channel|>' }}",
            first="<s>{{ '<|turn>system\n<|think|>\n<turn|>\n' if enable_thinking }}",
        ),
        tokens="<|turn> <turn|> <|think|>",
        end="<turn|>",
        with_system="<s><|turn>system\nBe brief<turn|>\n<|turn>user\n",
        second_turn="One<turn|>\n<|turn>model\nFour.<turn|>\n<|turn>user\nTwo<turn|>\n<|turn>model\n",
        markers="<|channel> <channel|>",
        reply="<|channel>thought\n{reasoning}<channel|>{answer}",
        on_by_default=False,
        when_on="<|turn>system\n<|think|>\n",
        when_off="model\n<|channel>thought\n<channel|>",
    ),
    "gpt-oss": Template(
        file="openai-gpt-oss-120b",
        source=_each(
            "<|start|>{{ m.role | replace('system', 'developer') }}"
            "{{ '<|channel|>final' if m.role == 'assistant' }}"
            "<|message|>{{ '# Instructions\n\n' + m.content + '\n\n' if m.role == 'system' else m.content }}"
            f"{{{{ '<|return|>' if {_IS_LAST_REPLY} else '<|end|>' }}}}",
            "<|start|>assistant",
            first="<|start|>system<|message|>Reasoning: {{ reasoning_effort | default('medium') }}<|end|>",
        ),
        tokens="<|return|> <|call|> <|constrain|> <|start|> <|end|>",
        end="<|return|>",
        with_system="<|start|>developer<|message|># Instructions\n\nBe brief\n\n<|end|>",
        second_turn="One<|end|><|start|>assistant<|channel|>final<|message|>Four.<|end|>"
        "<|start|>user<|message|>Two<|end|><|start|>assistant",
        markers="<|channel|> <|message|>",
        reply="<|channel|>analysis<|message|>{reasoning}<|end|>"
        "<|start|>assistant<|channel|>final<|message|>{answer}",
        efforts={effort: f"Reasoning: {effort}" for effort in ("low", "medium", "high")},
        default_effort="medium",
    ),
}
