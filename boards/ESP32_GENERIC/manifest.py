# ruff: noqa: F821
# What this board's stock firmware freezes.
include("$(PORT_DIR)/boards/manifest.py")
