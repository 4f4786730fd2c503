# ruff: noqa: F821
# What this board's stock firmware freezes.
include("$(PORT_DIR)/boards/NUCLEO_H743ZI/manifest.py")
