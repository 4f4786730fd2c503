"""One folder a board: its facts, its manifest and how to build or flash it."""
