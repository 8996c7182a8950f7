"""Public names that load on first use, since importing Scrapy takes most of a second."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module


def lazy_names(
    package: str, modules: dict[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `modules` gives the module of each name."""

    @cache
    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{__package__}.{modules[name]}"), name)

    return load, lambda: sorted({*vars(sys.modules[package]), *modules})
