"""How the models of the published templates call tools, with stand-ins for those templates' tool parts."""

import json
import zlib
from dataclasses import dataclass, replace

import numpy as np
import pytest

from backend import Settings
from backend.chat.events import Called
from backend.chat.json_schema import JsonSchema
from backend.chat.message import Message
from backend.chat.tools import Tool
from backend.generation.request import Request, Turn
from tests.support.babbling import BabblingEngine
from tests.support.scripted import ScriptedModel
from tests.support.templates import TEMPLATES
from tests.support.tokenizers import byte_tokenizer


def tool(name, required=(), strict=False, description="", **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return Tool(name, description or f"Does {name}.", JsonSchema(schema), strict)


STRING = {"type": "string"}
FIND = tool("find", ["city"], city=STRING, days={"type": "array", "items": {"type": "integer"}})
FIND_ALL = tool("find_all")
TOOLS = (FIND, FIND_ALL)
FIND_ARGUMENTS = {"city": "Köln 7", "days": [1, 2]}
_AS_JSON = '{"city": "Köln 7", "days": [1, 2]}'


@dataclass(frozen=True, kw_only=True)
class Caller:
    template: str  # its key in `TEMPLATES`
    source: str  # the stand-in
    markers: str = ""
    find: str  # as the model calls `FIND` with `FIND_ARGUMENTS`
    both: str = ""  # and then `FIND_ALL` too, if it can
    end: str = ""  # the token after calls, if that is not the usual one
    uses_tools: bool = True
    keeps_cache: bool = True  # not if the template leaves out the empty reasoning of earlier turns
    is_published: bool = False

    def model(self, *scripts, markers_are="special", words=(), **options):
        template = TEMPLATES[self.template]
        source = template.published() if self.is_published else self.source
        special = ["<s>", "</s>", "<|im_start|>", "<|im_end|>", *template.tokens.split()]
        special += [*template.markers.split(), *self.end.split()]
        markers = self.markers.split()
        tokenizer = byte_tokenizer(source, special=special + (markers if markers_are == "special" else []))
        tokenizer.add_tokens([*words, *(markers if markers_are == "added" else [])])
        return ScriptedModel(*scripts, tokenizer=tokenizer, **options)

    def script(self, calls):
        return calls + (self.end or "</s>")


def _stand_in(each_call="", sign="", lists_tools=True, guard=""):
    """ChatML, in which `each_call` spells the call `f`. A comment has what else gives its format away."""
    listing = "{% if tools %}<|im_start|>system\n{{ tools | tojson }}<|im_end|>\n{% endif %}"
    calls = "{% for c in m.tool_calls or [] %}{% set f = c.function %}" + each_call + "{% endfor %}"
    return (
        f"{{# {sign} #}}{listing if lists_tools else ''}"
        f"{{% for m in messages %}}{guard}"
        f"<|im_start|>{{{{ m.role }}}}\n{{{{ m.content }}}}{calls}<|im_end|>\n"
        "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    )


def _each_pair(pair):
    return "{% for k, v in f.arguments.items() %}" + pair + "{% endfor %}"


def _refusing(condition):
    return f"{{{{ raise_exception('Refused') if {condition} }}}}"


_NEW_LINE = "{{ '' if loop.first else '\n' }}"
_ONE_CALL = _refusing("m.tool_calls and m.tool_calls | length > 1")
_HERMES_FIND = f'<tool_call>\n{{"name": "find", "arguments": {_AS_JSON}}}\n</tool_call>'
_HERMES = {
    "markers": "<tool_call> </tool_call>",
    "find": _HERMES_FIND,
    "both": _HERMES_FIND + '\n<tool_call>\n{"name": "find_all", "arguments": {}}\n</tool_call>',
}
_HERMES_SOURCE = _stand_in(
    _NEW_LINE + '<tool_call>\n{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}\n</tool_call>'
)
_WITHOUT_TOOLS = _HERMES | {"markers": "", "uses_tools": False}
_XML_FIND = (
    "<tool_call>\n<function=find>\n<parameter=city>\nKöln 7\n</parameter>\n"
    "<parameter=days>\n[1, 2]\n</parameter>\n</function>\n</tool_call>"
)
_SEED_FIND = (
    "<seed:tool_call>\n<function=find>\n<parameter=city>Köln 7</parameter>\n"
    "<parameter=days>[1, 2]</parameter>\n</function>\n</seed:tool_call>"
)
_GLM_FIND = (
    "<tool_call>find<arg_key>city</arg_key><arg_value>Köln 7</arg_value>"
    "<arg_key>days</arg_key><arg_value>[1, 2]</arg_value></tool_call>"
)
_GEMMA_FIND = '<|tool_call>call:find{city:<|"|>Köln 7<|"|>,days:[1,2]}<tool_call|>'
_DEEPSEEK_CALL = "<｜tool▁call▁begin｜>function<｜tool▁sep｜>{}\n```json\n{}\n```<｜tool▁call▁end｜>"
_DEEPSEEK_FIND = "<｜tool▁calls▁begin｜>" + _DEEPSEEK_CALL.format("find", _AS_JSON)

CALLERS = {
    caller.template: caller
    for caller in [
        Caller(template="qwen2.5", source=_HERMES_SOURCE, **_HERMES),
        Caller(template="qwen3", source=_HERMES_SOURCE, keeps_cache=False, **_HERMES),
        Caller(
            template="smollm3",
            source=TEMPLATES["smollm3"].source,
            uses_tools=False,
            keeps_cache=False,
            **_HERMES,
        ),
        Caller(template="phi-3.5", source=TEMPLATES["phi-3.5"].source, **_WITHOUT_TOOLS),
        Caller(template="gemma-2", source=TEMPLATES["gemma-2"].source, **_WITHOUT_TOOLS),
        Caller(
            template="qwen3.5",
            source=_stand_in(
                _NEW_LINE
                + "<tool_call>\n<function={{ f.name }}>\n"
                + _each_pair("<parameter={{ k }}>\n{{ v }}\n</parameter>\n")
                + "</function>\n</tool_call>"
            ),
            markers="<tool_call> </tool_call>",
            find=_XML_FIND,
            both=_XML_FIND + "\n<tool_call>\n<function=find_all>\n</function>\n</tool_call>",
        ),
        Caller(
            template="seed-oss",
            source=_stand_in(
                _NEW_LINE
                + "<seed:tool_call>\n<function={{ f.name }}>\n"
                + _each_pair("<parameter={{ k }}>{{ v }}</parameter>\n")
                + "</function>\n</seed:tool_call>"
            ),
            markers="<seed:tool_call> </seed:tool_call>",
            find=_SEED_FIND,
            both=_SEED_FIND + "\n<seed:tool_call>\n<function=find_all>\n</function>\n</seed:tool_call>",
            keeps_cache=False,
        ),
        Caller(
            template="glm-4.7",
            source=_stand_in(
                "<tool_call>{{ f.name }}"
                + _each_pair("<arg_key>{{ k }}</arg_key><arg_value>{{ v }}</arg_value>")
                + "</tool_call>"
            ),
            markers="<tool_call> </tool_call> <arg_key> </arg_key> <arg_value> </arg_value>",
            find=_GLM_FIND,
            both=_GLM_FIND + "<tool_call>find_all</tool_call>",
            end="<|observation|>",
        ),
        Caller(
            template="lfm2.5",
            source=_stand_in(sign="List of tools: "),
            markers="<|tool_call_start|> <|tool_call_end|>",
            find='<|tool_call_start|>[find(city="Köln 7", days=[1, 2])]<|tool_call_end|>',
            both='<|tool_call_start|>[find(city="Köln 7", days=[1, 2]), find_all()]<|tool_call_end|>',
        ),
        Caller(
            template="deepseek-r1",
            source=_stand_in("Garbled {{ f.name }}", sign="<｜tool▁calls▁begin｜>", lists_tools=False),
            markers="<｜tool▁calls▁begin｜> <｜tool▁calls▁end｜> <｜tool▁sep｜> "
            "<｜tool▁call▁begin｜> <｜tool▁call▁end｜>",
            find=_DEEPSEEK_FIND + "<｜tool▁calls▁end｜>",
            both=f"{_DEEPSEEK_FIND}\n{_DEEPSEEK_CALL.format('find_all', '{}')}<｜tool▁calls▁end｜>",
            keeps_cache=False,
        ),
        Caller(
            template="gemma-4",
            source=_stand_in(
                "<|tool_call>call:{{ f.name }}{{ '{' }}"
                + _each_pair(
                    "{{ '' if loop.first else ',' }}{{ k }}:"
                    "{% if v is string %}<|\"|>{{ v }}<|\"|>{% else %}[{{ v | join(',') }}]{% endif %}"
                )
                + "}<tool_call|>"
            ),
            markers='<|tool_call> <tool_call|> <|"|>',
            find=_GEMMA_FIND,
            both=_GEMMA_FIND + "<|tool_call>call:find_all{}<tool_call|>",
            end="<|tool_response>",
            keeps_cache=False,
        ),
        Caller(
            template="granite-3.3",
            source="{% if tools and messages[0].role != 'system' %}"
            "{% set messages = [{'role': 'system', 'content': 'Write <|tool_call|>.'}] + messages %}"
            "{% endif %}" + _stand_in(sign="<|start_of_role|>"),
            markers="<|tool_call|>",
            find=f'<|tool_call|>[{{"name": "find", "arguments": {_AS_JSON}}}]',
            both=f'<|tool_call|>[{{"name": "find", "arguments": {_AS_JSON}}}, '
            '{"name": "find_all", "arguments": {}}]',
        ),
        Caller(
            template="llama-3.2",
            source=_stand_in(
                '{"name": "{{ f.name }}", "parameters": {{ f.arguments | tojson }}}',
                sign="ipython",
                guard=_ONE_CALL,
            ),
            find=f'{{"name": "find", "parameters": {_AS_JSON}}}',
            end="<|eom_id|>",
        ),
        Caller(
            template="ministral-3",
            source=_stand_in(
                _refusing("c.id | length != 9") + "[TOOL_CALLS]{{ f.name }}[ARGS]{{ f.arguments | tojson }}",
                guard=_refusing("m.role == 'user' and loop.previtem and loop.previtem.role == 'tool'"),
            ),
            markers="[TOOL_CALLS] [ARGS]",
            find=f"[TOOL_CALLS]find[ARGS]{_AS_JSON}",
            both=f"[TOOL_CALLS]find[ARGS]{_AS_JSON}[TOOL_CALLS]find_all[ARGS]{{}}",
        ),
        Caller(
            template="gpt-oss",
            source=_stand_in(
                " to=functions.{{ f.name }}<|channel|>commentary json<|message|>{{ f.arguments | tojson }}",
                guard=_ONE_CALL + _refusing("m.content and m.thinking"),
            ),
            find=f" to=functions.find<|channel|>commentary json<|message|>{_AS_JSON}",
            end="<|call|>",
        ),
    ]
}
# One of each format.
DISTINCT = [name for name in CALLERS if name not in ("qwen3", "smollm3", "gemma-2", "phi-3.5")]


def each_caller(names=CALLERS, published=False):
    callers = {name: CALLERS[name] for name in names}
    if published:
        callers |= {f"published {name}": replace(CALLERS[name], is_published=True) for name in names}
    return pytest.mark.parametrize("caller", callers.values(), ids=callers)


def request(settings=None, tools=TOOLS, turns=None, **fields):
    settings = Settings(**{"reasoning": False, "max_tokens": 600, **(settings or {})})
    return Request(turns=turns or (Turn("user", "Hi"),), settings=settings, tools=tools, **fields)


def written(model, *arguments, **fields):
    """The message that the events of a `request` make."""
    message = Message(role="assistant")
    for event in model.generate(request(*arguments, **fields)):
        if isinstance(event, Called):
            assert event.call.id not in [call.id for call in message.calls]
        message.apply(event)
    assert message.ending.error is None
    return message


def calls_of(message):
    return [(call.name, json.loads(call.arguments)) for call in message.calls]


class ErraticEngine(BabblingEngine):
    """Any token may come. It leans to those that close things, so that its calls come to an end."""

    def __init__(self, vocabulary, scripts, can_crop):
        super().__init__(vocabulary, scripts, can_crop)
        self.leaning = np.zeros(len(vocabulary.tokenizer), np.float32)
        for token, piece in enumerate(vocabulary.pieces):
            if token in vocabulary.control or piece in '"}]),\n' or (len(piece) > 1 and piece.isascii()):
                self.leaning[token] = 3

    def logits(self):
        chance = np.random.default_rng(zlib.crc32(np.array([*self.tokens[-50:], len(self.tokens)]).tobytes()))
        return self.leaning + chance.normal(size=len(self.leaning)).astype(np.float32)
