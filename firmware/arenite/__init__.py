"""Runs models that `arenite compile` has prepared.

import arenite, kws
net = arenite.Interpreter(kws)
net.input(0).data[:] = features
net.invoke()
print(net.output(0).argmax())
"""

from .arena import Arena
from .errors import ArenaFullError, DataError, ModelError, StaleError
from .interpreter import Interpreter

__all__ = ("Arena", "ArenaFullError", "DataError", "Interpreter", "ModelError", "StaleError")
