"""The errors that users see."""


class AreniteError(Exception):
    """A problem that the user can put right. The message names the thing, the cause and the remedy."""


class ModelError(AreniteError):
    """The model is damaged, past a limit, or uses something that cannot run."""
