"""From a planned program to the files that a board imports."""
