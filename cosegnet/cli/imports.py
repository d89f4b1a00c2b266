"""Quicker imports for the commands. Like `process`, this reaches the whole process."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

_COMPILER_UTILITIES = "torch._dynamo.utils"
# timm does without these where torch lacks them, and none of its backbones needs them.
_COMPILED_ATTENTION = ("torch.nn.attention.varlen", "torch.nn.attention.flex_attention")


@contextmanager
def importing() -> Iterator[None]:
    """Imports make a million objects that last, and looking among them for garbage is slow.

    They are kept from the collector until `main` ends.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def import_network_without_compiler() -> None:
    """Torchvision and timm import torch's compiler, which takes longer than torch itself."""
    if "timm" in sys.modules or "torch._dynamo" in sys.modules:
        return
    import torch

    with _standing_in({_COMPILER_UTILITIES: _CompilerUtilities(_COMPILER_UTILITIES)}):
        import_module("torchvision")
    disable = torch.compiler.disable
    torch.compiler.disable = _on_first_call(disable)
    try:
        with _standing_in(dict.fromkeys(_COMPILED_ATTENTION)):
            import_module("cosegnet.method.network")
    finally:
        torch.compiler.disable = disable


class _CompilerUtilities(ModuleType):
    """Has the one function that torchvision takes, and gives way to the real module on any use."""

    def is_compile_supported(self, device_type: str) -> bool:
        return self.__getattr__("is_compile_supported")(device_type)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


@contextmanager
def _standing_in(modules: dict[str, Any]) -> Iterator[None]:
    """None stands for a module that is missing."""
    for name, module in modules.items():
        sys.modules.setdefault(name, module)
    try:
        yield
    finally:
        for name, module in modules.items():
            if sys.modules.get(name) is module:
                sys.modules.pop(name, None)


def _on_first_call(decorator: Callable[..., Any]) -> Any:
    """The same decorator, applied only once the decorated function is called."""

    def decorate(function: Any = None, *args: Any, **options: Any) -> Any:
        if function is None:
            return decorator(function, *args, **options)
        decorated = cache(lambda: decorator(function, *args, **options))
        return wraps(function)(lambda *args, **kwargs: decorated()(*args, **kwargs))

    return decorate
