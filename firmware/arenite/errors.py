"""What the runtime raises."""


class ArenaFullError(MemoryError):
    """The arena has too little room. It is as it was, and can still be used."""


class ModelError(ValueError):
    """A model, its weights or a saved state is damaged, or is not for this board or this runtime."""


class StaleError(RuntimeError):
    """An input or an output has been overwritten since it was written."""


class DataError(ValueError):
    """An index or a divisor that the model computed from its input is out of range."""
