"""The order of steps: which layers run together, row by row."""
