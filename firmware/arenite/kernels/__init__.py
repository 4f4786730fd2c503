"""Every operator's arithmetic, in the subset of MicroPython that `language` describes."""
