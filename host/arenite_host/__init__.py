"""The Arenite compiler and the `arenite` command."""
