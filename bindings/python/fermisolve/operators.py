"""Import this to register fermisolve's PyTorch operators, before loading an exported program that holds them."""

from . import _torch as _torch
