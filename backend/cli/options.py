"""The options that `ask`, `chat` and `serve` share."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from backend.catalog.names import QUICK_START_MODEL
from backend.chat.chat import Chat
from backend.chat.json_schema import JsonSchema, parse_schema
from backend.chat.message import new_id
from backend.chat.settings import Effort, Settings, Strength
from backend.cli.notes import note
from backend.cli.paths import expanded_path
from backend.errors import CaesuraError
from backend.files import read_decoded
from backend.generation.steering.shape import grammar_of
from backend.importing import reader_for
from backend.stops.keyword import StopKeyword, as_keywords
from backend.stops.lists.reading import StopFile, read_avoid_file, read_stop_file
from backend.stops.notation import unescape

ListReader = Callable[[Path, bool], StopFile]
_MAX_SCHEMA_MEGABYTES = 2

ModelName = Annotated[
    str, Option(help="A hub id, id:Q4_K_M, a folder, a GGUF file, or a server's address#model.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Int8 = Annotated[bool | None, Option(help="Quantise the weights. On by default on the CPU.")]
KeepQuotes = Annotated[
    bool, Option("--keep-quotes", help="Keep the quotes of a stop list whose keywords are all in quotes.")
]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="Write here instead of to standard output.", callback=expanded_path),
]


def one_of(given: str, formats: Collection[str]) -> str:
    """The format's name as it is listed, however the user typed it."""
    name = given.strip().lower()
    if name not in formats:
        raise CaesuraError(f"“{given}” is not a format; choose one of {', '.join(formats)}.")
    return name


@dataclass(frozen=True)
class Options:
    """Each field is an option. None means that it was not given."""

    model: ModelName = QUICK_START_MODEL
    device: Device = "auto"
    int8: Int8 = None
    draft_model: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A small model with the same vocabulary, whose guesses speed up replies."
        ),
    ] = None
    stop: Annotated[list[str] | None, Option(help=r"A stop keyword; \n is a line break. Repeatable.")] = None
    stop_file: Annotated[
        Path | None, Option(help="A stop list, in any format that `stops` reads.", callback=expanded_path)
    ] = None
    keep_quotes: KeepQuotes = False
    stop_token: Annotated[list[int] | None, Option(help="A token id that ends the turn. Repeatable.")] = None
    avoid: Annotated[
        list[str] | None, Option(help="A phrase that the model must find a way round. Repeatable.")
    ] = None
    avoid_file: Annotated[Path | None, Option(help="A list of phrases to avoid.", callback=expanded_path)] = (
        None
    )
    avoid_in_reasoning: Annotated[bool | None, Option(help="Avoid them in the reasoning too.")] = None
    start_with: Annotated[str | None, Option(help=r"The answer's first words; \n is a line break.")] = None
    json_schema: Annotated[
        Path | None,
        Option(metavar="FILE", help="A schema for the answer; {} allows any JSON.", callback=expanded_path),
    ] = None
    reduce_repetition: Annotated[bool | None, Option(help="Keep the model from repeating itself.")] = None
    repetition_strength: Annotated[
        Strength | None,
        Option(help="How hard --reduce-repetition steers."),
    ] = None
    reasoning: Annotated[bool | None, Option(help="Think first, where the template has a switch.")] = None
    reasoning_effort: Annotated[
        Effort | None, Option(help="How long to think, where the template has levels.")
    ] = None
    thinking_budget: Annotated[
        int | None, Option(metavar="N", help="Close the reasoning after this many tokens.")
    ] = None
    system: Annotated[str | None, Option(help="The system prompt.")] = None
    history: Annotated[
        Path | None, Option(help="A transcript, in any format, to go on from.", callback=expanded_path)
    ] = None
    attach: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A document, picture or folder for the first message. Repeatable."),
    ] = None
    download_embedder: Annotated[
        bool,
        Option("--download-embedder", help="Search long documents by meaning; may download a model."),
    ] = False
    raw: Annotated[bool, Option("--raw", help="Use no chat template.")] = False
    temperature: Annotated[float | None, Option(help="0 always takes the likeliest token.")] = None
    top_k: Annotated[int | None, Option(help="Choose among this many tokens; 0 is off.")] = None
    top_p: Annotated[float | None, Option(help="Choose within this much probability; 1 is off.")] = None
    min_p: Annotated[float | None, Option(help="Drop tokens under this share of the best; 0 is off.")] = None
    seed: Annotated[int | None, Option(help="Makes sampling repeatable.")] = None
    max_tokens: Annotated[int | None, Option(help="The longest reply, in tokens.")] = None
    context_length: Annotated[int | None, Option(help="The most tokens of prompt and reply.")] = None
    json: Annotated[bool, Option("--json", help="Print each reply as one JSON object.")] = False

    def start_chat(self) -> Chat:
        chat = _first_chat(self.history) if self.history else Chat()
        chat.settings = self.applied_to(chat.settings)
        return chat

    def applied_to(self, settings: Settings) -> Settings:
        """Options replace these settings, except that lists are added to."""
        # Most options have the name of their setting.
        given = {field.name: getattr(self, field.name, None) for field in fields(Settings)}
        given["system_prompt"] = self.system
        given["stop_tokens"] = (*settings.stop_tokens, *(self.stop_token or ()))
        given["stops"] = (*settings.stops, *self._keywords(self.stop, self.stop_file, read_stop_file))
        given["avoid"] = (*settings.avoid, *self._keywords(self.avoid, self.avoid_file, read_avoid_file))
        given["start_with"] = None if self.start_with is None else unescape(self.start_with)
        given["json_schema"] = _schema_in(self.json_schema) if self.json_schema else None

        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return replace(settings, **changes)

    def _keywords(
        self, typed: list[str] | None, file: Path | None, read: ListReader
    ) -> tuple[StopKeyword, ...]:
        keywords = as_keywords(map(unescape, typed or ()))
        if file:
            keywords += keywords_in(file, self.keep_quotes, read)
        return keywords


def keywords_in(path: Path, keep_quotes: bool, read: ListReader = read_stop_file) -> tuple[StopKeyword, ...]:
    """Reads a list, and tells the user what had to be guessed."""
    stop_file = read(path, keep_quotes)
    note(*stop_file.notes)
    if stop_file.lost_quotes:
        note("To keep the quotes, add --keep-quotes.")
    return stop_file.keywords


def _schema_in(path: Path) -> JsonSchema:
    schema = parse_schema(read_decoded(path, _MAX_SCHEMA_MEGABYTES).text)
    grammar_of(schema)  # so that an unsupported one is refused before the wait for the model
    return schema


def _first_chat(path: Path) -> Chat:
    """The chat gets a new id, so that saving it cannot overwrite a stored chat that it was exported from."""
    reader = reader_for(path)
    chat = next(iter(reader), None)
    if chat is None:
        raise CaesuraError(f"{path.name} holds no chat; choose another transcript.")
    note(*reader.report.sentences())
    return replace(chat, id=new_id())


def with_options(command: Callable[..., None], without: Collection[str] = ()) -> Callable[..., None]:
    """Shows typer each field of `Options` as a parameter, and hands the command one object."""
    every = inspect.signature(Options).parameters
    shared = {name: parameter for name, parameter in every.items() if name not in without}
    _options, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *shared.values()]

    def run(**given: Any) -> None:
        options = Options(**{name: given.pop(name) for name in shared})
        command(options, **given)

    run.__name__ = command.__name__
    run.__doc__ = command.__doc__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
