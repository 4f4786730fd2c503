# ruff: noqa: F821
# The runtime, for a board's own manifest: include("<this folder>"). Models still come from `arenite compile`.
metadata(description="Runs .tflite models that the arenite command has compiled.", version="0.1.0")

package("arenite")
