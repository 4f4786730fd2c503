"""Runs models that `arenite compile` has prepared.

import arenite, kws
net = arenite.Interpreter(kws)
net.input(0).data[:] = features
net.invoke()
print(net.output(0).argmax())
"""

from .arena import Arena as Arena
from .interpreter import Interpreter as Interpreter


def __getattr__(name: str) -> "type[Exception]":
    """ArenaFullError, DataError, ModelError and StaleError, which take no RAM until they are named."""
    if not name.endswith("Error"):
        raise AttributeError(name)
    from . import errors

    return getattr(errors, name)
