"""Prepared operators: each becomes calls of kernels, with everything worked out that can be ahead."""

# Importing a module registers its operators.
from . import arithmetic, control, convolution, depthwise, pooling, reshape, softmax  # noqa: F401
