"""Runs a build under MicroPython: for its outputs, to compare it with the reference, or to measure it."""
