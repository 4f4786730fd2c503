"""Runs models that `arenite compile` has prepared.

import arenite, kws
net = arenite.Interpreter(kws)
net.input(0).data[:] = features
net.invoke()
print(net.output(0).argmax())
"""

from .arena import Arena as Arena
from .interpreter import Interpreter as Interpreter


def __getattr__(name: str):  # type: ignore[no-untyped-def]  # mypy cannot resolve a quoted type here
    """The errors and the optional modules, which take no RAM until they are named."""
    if name.endswith("Error"):
        return getattr(__getattr__("errors"), name)
    try:
        return __import__("arenite." + name, None, None, (name,))
    except ImportError:
        raise AttributeError(name)
