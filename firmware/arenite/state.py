"""A model's persistent section as bytes that can be stored."""

import struct
from binascii import crc32

from .errors import ModelError, StaleError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .interpreter import Interpreter

# A mark, the format's version, the model's STATE_ID, and the checksum of the state that follows.
_HEADER = "<3sBII"
_HEADER_BYTES = 12
_MARK = b"ARS"
_VERSION = 1


def save(net: "Interpreter") -> bytes:
    model, state = net.model, net.state
    if net.guard and net.guard.run:
        raise StaleError(f"{model.__name__} is in the middle of a run. Finish it, or call reset()")
    return struct.pack(_HEADER, _MARK, _VERSION, model.STATE_ID, crc32(state)) + bytes(state)


def restore(net: "Interpreter", saved: bytes) -> None:
    """The state stays as it is unless `saved` is whole and this model's."""
    model, state = net.model, net.state
    if len(saved) < _HEADER_BYTES or bytes(saved[:3]) != _MARK:
        raise ModelError("that is not a saved state. Pass what save_state() returned")
    _, version, state_id, checksum = struct.unpack_from(_HEADER, saved)
    if version != _VERSION:
        raise ModelError(
            f"the state has format {version}, and this runtime reads {_VERSION}. Update the runtime"
        )
    if state_id != model.STATE_ID:
        raise ModelError(f"the state was saved by another model than {model.__name__}. Call reset() instead")
    body = memoryview(saved)[_HEADER_BYTES:]
    if len(body) != len(state) or crc32(body) != checksum:
        raise ModelError("the saved state is cut short or damaged. Call reset() instead")
    net.reset()  # which ends a paused run
    state[:] = body
