"""Turns nanobind's description of a function into an `inspect.Signature`, when one is asked for."""

import ast
import re
from inspect import Parameter, Signature
from typing import Any

_POSITIONAL_ONLY = re.compile(r"self|arg\d*")


def signature_of(function: Any) -> Signature:
    if len(function.__nb_signature__) != 1:
        raise AttributeError("an overloaded function has no single signature")
    ((text, _, defaults),) = function.__nb_signature__
    # The text has a backslash and a position in `defaults` for each default.
    (definition,) = ast.parse(re.sub(r"\\=?(\d+)", r"\1", text) + ": ...").body
    assert isinstance(definition, ast.FunctionDef)
    arguments = definition.args

    def parameter(argument: ast.arg, kind: Any, default: ast.expr | None = None) -> Parameter:
        value = Parameter.empty if default is None else defaults[ast.literal_eval(default)]
        return Parameter(argument.arg, kind, default=value)

    positional = arguments.posonlyargs + arguments.args
    padding: list[ast.expr | None] = [None] * (len(positional) - len(arguments.defaults))
    parameters = []
    for argument, default in zip(positional, [*padding, *arguments.defaults], strict=True):
        unnamed = argument in arguments.posonlyargs or _POSITIONAL_ONLY.fullmatch(argument.arg)
        kind = Parameter.POSITIONAL_ONLY if unnamed else Parameter.POSITIONAL_OR_KEYWORD
        parameters.append(parameter(argument, kind, default))
    if arguments.vararg:
        parameters.append(parameter(arguments.vararg, Parameter.VAR_POSITIONAL))
    for argument, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        parameters.append(parameter(argument, Parameter.KEYWORD_ONLY, default))
    if arguments.kwarg:
        parameters.append(parameter(arguments.kwarg, Parameter.VAR_KEYWORD))
    return Signature(parameters)
