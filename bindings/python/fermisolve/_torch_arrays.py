"""PyTorch's tensors as the arrays of a call, and as those of the rules for derivatives."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._arrays import HOST, HostArrays
from ._call import Launch, Request, call_on_gpu, call_on_host, on_cpu_by_default
from ._derivatives import Point


def is_transformed() -> bool:
    """Whether torch.func or forward mode is at work. Neither can differentiate a custom operator."""
    return bool(torch._C._are_functorch_transforms_active() or torch.autograd.forward_ad._current_level >= 0)


def is_plain(tensor: Any) -> bool:
    """Whether it is a tensor with values, whose operations nothing traces or transforms."""
    return (
        not torch.compiler.is_compiling()
        and type(tensor) in (Tensor, torch.nn.Parameter)
        and not (torch._C._len_torch_dispatch_stack() or torch._C._is_tracing() or is_transformed())
        and torch._C._has_storage(tensor)
    )


class Tensors(HostArrays):
    module = torch
    traces = True

    def __init__(self, device: torch.device) -> None:
        if device.type not in ("cpu", "cuda", "meta"):
            raise ValueError(f"tensors must be on the CPU or an NVIDIA GPU, and are on {device}")
        self.device = device

    def convert(self, values: Any, dtype: str) -> Any:
        if isinstance(values, float) and values != values:  # an export cannot be saved with NaN as an argument
            return self.convert(0.0, dtype) / 0
        if isinstance(values, float):
            return torch.full((), values, dtype=getattr(torch, dtype), device=self.device)
        if isinstance(values, (list, tuple)) and values and isinstance(values[0], Tensor):
            values = torch.stack(list(values))
        return torch.as_tensor(values, dtype=getattr(torch, dtype), device=self.device)

    def contiguous(self, array: Any) -> Any:
        return array.contiguous()

    def permuted(self, array: Any, order: Sequence[int]) -> Any:
        return array.permute(*order)

    def uniform(self, weights: Any) -> Any:
        return weights

    def empty(self, shape: tuple[int, ...]) -> Any:
        return torch.empty(shape, dtype=torch.float64, device=self.device)

    def identity(self, size: int) -> Any:
        return torch.eye(size, dtype=torch.float64, device=self.device)

    def is_complex(self, values: Any) -> bool:
        return bool(values.is_complex()) if isinstance(values, Tensor) else HOST.is_complex(values)

    def constant(self, array: Any) -> Any:
        return array.detach()

    def has_values(self, array: Any) -> bool:
        return is_plain(array) and not array.is_meta

    def may_be_differentiated(self, *arrays: Any) -> bool:
        return any(array.requires_grad or not is_plain(array) for array in arrays)

    def operations(self) -> "Operations":
        return Operations(None)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def call(self, request: Request, launch: Launch) -> None:
        if self.device.type == "cpu":
            return call_on_host(on_cpu_by_default(request), launch)
        with torch.cuda.device(self.device):
            return call_on_gpu(request, launch, torch.cuda.current_device(), torch.cuda.current_stream().cuda_stream)

    def systems_of(self, offsets: Sequence[int]) -> Tensor:
        starts = self.convert(list(offsets), "int64")
        return torch.repeat_interleave(starts[1:] - starts[:-1], output_size=offsets[-1])


class Operations:
    """What the rules need: sums and minima over a system's levels, and a system's number at each of its levels."""

    module = torch

    def __init__(self, point: Point | None) -> None:
        """Only a ragged batch needs its point."""
        self.system_of = point.system_of if point else None
        if point and self.system_of is not None:
            self.zeros = torch.zeros_like(point.condition, dtype=torch.float64)

    def each(self, values: Tensor) -> Tensor:
        return values[..., None] if self.system_of is None else values[..., self.system_of]

    def total(self, values: Tensor) -> Tensor:
        return values.sum(-1) if self.system_of is None else self.zeros.index_add(-1, self.system_of, values)

    def least(self, values: Tensor) -> Tensor:
        if self.system_of is None:
            return values.amin(-1)
        return self.zeros.scatter_reduce(-1, self.system_of.expand_as(values), values, "amin", include_self=False)

    def constant(self, values: Tensor) -> Tensor:
        return values.detach()

    def erfc(self, values: Tensor) -> Any:
        return torch.special.erfc(values)
