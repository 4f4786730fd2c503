"""The syntax trees of kernel functions."""

import ast
import inspect
import linecache
from functools import lru_cache
from types import FunctionType

from .values import SubsetError

signature = lru_cache(maxsize=1024)(inspect.signature)


@lru_cache(maxsize=1024)
def definition(function: FunctionType) -> ast.FunctionDef:
    file = function.__code__.co_filename
    functions = _functions("".join(linecache.getlines(file)))
    if function.__qualname__ not in functions:
        raise SubsetError(f"{function.__qualname__} is not a top-level function of a source file")
    return functions[function.__qualname__]


@lru_cache(maxsize=128)
def _functions(text: str) -> dict[str, ast.FunctionDef]:
    return {node.name: node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)}


def load_generated(text: str, file: str) -> dict[str, FunctionType]:
    """Run generated source, so that its functions can be compiled like those of a file."""
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    names: dict[str, FunctionType] = {}
    exec(compile(text, file, "exec"), names)
    return names


def is_shared(node: ast.FunctionDef) -> bool:
    return any(isinstance(name, ast.Name) and name.id == "shared" for name in node.decorator_list)


def is_const(parameter: ast.arg) -> bool:
    return isinstance(parameter.annotation, ast.Name) and parameter.annotation.id == "Const"


def assigned_names(statements: list[ast.stmt]) -> list[str]:
    """The variables that `statements` may rebind, or change an item of, in order of appearance."""
    names = {}
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                names[node.id] = True
            elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
                names[ast.unparse(node.value)] = True
    return list(names)
