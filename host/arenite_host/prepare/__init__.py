"""Prepared operators: each becomes calls of kernels, with everything worked out that can be ahead."""

import pkgutil
from importlib import import_module

# Importing a module registers its operators.
for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
