"""The fields that transformers declares for each kind of config, with their types and defaults.

They are read from its source, because importing a config class would import torch.
"""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_JSON_TYPES = {"int": int, "float": float, "bool": bool, "str": str, "list": list, "dict": dict}


def transformers_source(file: str) -> str:
    """The text of a file in the installed package, or nothing."""
    package = find_spec("transformers")
    if package is None or package.origin is None:
        return ""
    try:
        return (Path(package.origin).parent / file).read_text("utf-8")
    except OSError:
        return ""


def has_declared_types(config: dict[str, Any], kind: str) -> bool:
    """transformers refuses a value of another type, even 1 in place of 1.0."""
    fields = _fields_of(kind)
    stated = fields.keys() & config.keys()
    return bool(fields) and all(_is_of_type(config[name], fields[name].annotation) for name in stated)


def is_declared(field: str, kind: str) -> bool:
    """A config may also carry fields that its kind never reads."""
    return field in _fields_of(kind)


@cache
def has_common_experts(kind: str) -> bool:
    """Whether its experts are in the layout that most kinds share, which the reference engine quantises."""
    return "@use_experts_implementation" in _source_for(kind, "modeling")


def with_defaults(config: dict[str, Any], kind: str) -> dict[str, Any]:
    """Only defaults that are written as plain constants are filled in."""
    defaults = {}
    for name, field in _fields_of(kind).items():
        if isinstance(field.value, ast.Constant):
            defaults[name] = field.value.value
    return defaults | config


@cache
def _fields_of(kind: str) -> dict[str, ast.AnnAssign]:
    """The lines of the form `name: type = default` in the kind's config class."""
    module = ast.parse(_source_for(kind, "configuration"))
    for node in module.body:
        if isinstance(node, ast.ClassDef) and _is_config_of(node, kind):
            fields = (line for line in node.body if isinstance(line, ast.AnnAssign))
            return {ast.unparse(field.target): field for field in fields}
    return {}


def _source_for(kind: str, topic: str) -> str:
    package = kind.removesuffix("_text")
    if not package.isidentifier():  # it comes from a model's files, and becomes part of a path
        return ""
    return transformers_source(f"models/{package}/{topic}_{package}.py")


def _is_config_of(node: ast.ClassDef, kind: str) -> bool:
    assignments = (ast.unparse(line) for line in node.body if isinstance(line, ast.Assign))
    return f"model_type = {kind!r}" in assignments


def _is_of_type(value: object, annotation: ast.expr) -> bool:
    match annotation:
        case ast.BinOp(left=left, right=right):  # a union
            return _is_of_type(value, left) or _is_of_type(value, right)
        case ast.Constant(value=constant):  # None
            return value == constant
        case ast.Name(id="float") if isinstance(value, dict):  # as transformers writes an infinity
            return value.keys() == {"__float__"}
        case ast.Tuple(elts=item_types):  # of a list
            return any(_is_of_type(value, item_type) for item_type in item_types)
        case ast.Name(id=name):
            return type(value) is _JSON_TYPES.get(name)
        case ast.Subscript(value=ast.Name(id="Literal"), slice=choices):
            return any(isinstance(each, ast.Constant) and each.value == value for each in ast.walk(choices))
        case ast.Subscript(value=ast.Name(id="list"), slice=item_type):
            return isinstance(value, list) and all(_is_of_type(item, item_type) for item in value)
        case ast.Subscript(value=container):  # such as a dict, whose items are not looked at
            return _is_of_type(value, container)
    return False
