"""Varied JSON schemas, each with a request that suits it."""

from typing import Any

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
SHORT_TEXT: Schema = {"type": "string", "maxLength": 24}
INTEGER: Schema = {"type": "integer"}
NUMBER: Schema = {"type": "number"}
BOOLEAN: Schema = {"type": "boolean"}
NULL: Schema = {"type": "null"}


def record(**properties: Schema) -> Schema:
    required = list(properties)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def array(items: Schema, fewest: int = 1, most: int = 3) -> Schema:
    return {"type": "array", "items": items, "minItems": fewest, "maxItems": most}


def formatted(name: str) -> Schema:
    return {"type": "string", "format": name}


def matching(pattern: str) -> Schema:
    return {"type": "string", "pattern": pattern}


_PERSON = record(name=SHORT_TEXT, age=INTEGER)
_POINT = record(x=NUMBER, y=NUMBER)
_NODE = record(name=SHORT_TEXT, children=array({"$ref": "#/$defs/node"}, 0, 1))
_CIRCLE = record(kind={"const": "circle"}, radius=NUMBER)
_SQUARE = record(kind={"const": "square"}, side=NUMBER)

REQUESTS: dict[str, Schema] = {
    "Give the name and population of a city.": {},
    "Describe a cat in two fields.": {"type": "object"},
    "List three fruits.": {"type": "array"},
    "Name a colour.": TEXT,
    "How many legs has a spider?": INTEGER,
    "What is half of 7?": NUMBER,
    "Is the sea salty?": BOOLEAN,
    "Say nothing.": NULL,
    "Is 'I love it' positive, negative or neutral?": {"enum": ["positive", "negative", "neutral"]},
    "Pick a value.": {"enum": [1, "two", None, [3], {"four": 4.5}]},
    "Report the status.": {"const": {"status": "ok", "codes": [200, 204]}},
    "Invent a person.": _PERSON,
    "Invent two people.": array(_PERSON, 2, 2),
    "Rate the film Jaws from 1 to 5.": record(stars={"type": "integer", "minimum": 1, "maximum": 5}),
    "Give a winter temperature.": record(celsius={"type": "integer", "minimum": -40, "maximum": -1}),
    "Give a probability.": record(p={"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}),
    "Give a multiple of five.": record(n={"type": "integer", "multipleOf": 5, "minimum": 10}),
    "Give a price.": record(price={"type": "number", "minimum": 0.5, "maximum": 99.75}),
    "Make up a password.": record(password={"type": "string", "minLength": 12, "maxLength": 16}),
    "Give a US postal code.": record(zip=matching("^[0-9]{5}$")),
    "Give the colour of grass in hex.": record(colour=matching("^#[0-9a-f]{6}$")),
    "Make up a part number.": matching("^[A-Z]{2,3}-[0-9]{2,4}$"),
    "Write a word with ing in it.": record(word={**matching("ing"), "maxLength": 20}),
    "When was the first moon landing?": record(date=formatted("date")),
    "Give a time for lunch.": record(time=formatted("time")),
    "Make up a timestamp.": record(at=formatted("date-time")),
    "Make up an email address.": record(email=formatted("email")),
    "Make up a UUID.": record(id=formatted("uuid")),
    "Make up an IP address.": record(address=formatted("ipv4")),
    "How long does an egg take to boil?": record(duration=formatted("duration")),
    "List five prime numbers.": array(INTEGER, 5, 5),
    "Give a 2 by 2 matrix.": array(array(NUMBER, 2, 2), 2, 2),
    "List nothing.": array(TEXT, 0, 0),
    "Give a name, an age and whether they swim.": {
        "type": "array",
        "prefixItems": [SHORT_TEXT, INTEGER, BOOLEAN],
        "items": False,
        "minItems": 3,
    },
    "Give a middle name, if there is one.": record(middle={"type": ["string", "null"], "maxLength": 12}),
    "Give an id.": record(id={"anyOf": [INTEGER, matching("^[a-z]{4}$")]}),
    "Describe a shape.": {"oneOf": [_CIRCLE, _SQUARE]},
    "Give a small even number.": {"allOf": [INTEGER, {"minimum": 2}, {"maximum": 20}, {"multipleOf": 2}]},
    "Give a line between two points.": {
        "$defs": {"point": _POINT},
        **record(start={"$ref": "#/$defs/point"}, end={"$ref": "#/$defs/point"}),
    },
    "Give a small folder tree.": {"$defs": {"node": _NODE}, "$ref": "#/$defs/node"},
    "Describe a book; only the title is needed.": {
        **record(title=SHORT_TEXT, year=INTEGER, author=SHORT_TEXT),
        "required": ["title"],
    },
    "Give a dog's name, and anything else.": {
        "properties": {"name": TEXT},
        "required": ["name"],
        "type": "object",
    },
    "Count the fruit in a bowl.": {"type": "object", "additionalProperties": INTEGER, "maxProperties": 3},
    "Give at least one setting.": {
        "type": "object",
        "additionalProperties": BOOLEAN,
        "minProperties": 1,
        "maxProperties": 4,
    },
    "Give some headers.": {
        "type": "object",
        "patternProperties": {"^x-[a-z]{1,8}$": SHORT_TEXT},
        "additionalProperties": False,
        "maxProperties": 2,
    },
    "Describe a city in Japan.": record(名前=SHORT_TEXT, größe=INTEGER, mood={"enum": ["🙂", "🙁"]}),
    "Fill in the odd form.": record(**{'say "hi"': SHORT_TEXT, "a\\b": BOOLEAN, "line\nbreak": NULL}),
    "Give a short recipe for toast.": record(
        title=SHORT_TEXT, ingredients=array(record(item=SHORT_TEXT, grams=INTEGER), 1, 2), minutes=INTEGER
    ),
    "Call a tool to get the weather in Oslo.": record(
        name={"const": "get_weather"}, arguments=record(city=SHORT_TEXT, unit={"enum": ["C", "F"]})
    ),
    "Nest a greeting deeply.": record(a=record(b=record(c=record(d=record(greeting=SHORT_TEXT))))),
    "Quote a line of Python that prints a greeting.": record(code={"type": "string", "maxLength": 60}),
    "Give a version, in an older dialect of schema.": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Version",
        "description": "Annotations change nothing.",
        "definitions": {"part": {"type": "integer", "minimum": 0, "default": 0}},
        **record(major={"$ref": "#/definitions/part"}, minor={"$ref": "#/definitions/part"}),
    },
}
