"""The few array operations that `solve` needs, for NumPy, CuPy and PyTorch."""

import contextlib
import sys
from typing import Any

import numpy as np


class HostArrays:
    """NumPy arrays, and whatever converts to one."""

    module: Any = np
    device: int | None = None

    def convert(self, values: Any, dtype: str) -> Any:
        """A contiguous array of that type. It is `values` itself if that is one already."""
        return self.module.asarray(values, dtype=dtype, order="C")

    def empty(self, shape: tuple[int, ...]) -> Any:
        return self.module.empty(shape, dtype="float64")

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def stream(self) -> int:
        return 0

    def selected(self) -> contextlib.AbstractContextManager[Any]:
        """Makes the arrays' GPU the current one."""
        return contextlib.nullcontext()


class CupyArrays(HostArrays):
    def __init__(self, levels: Any) -> None:
        self.module = sys.modules["cupy"]
        self.device = levels.device.id

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def stream(self) -> int:
        return int(self.module.cuda.get_current_stream().ptr)

    def selected(self) -> Any:
        return self.module.cuda.Device(self.device)


class TorchArrays(HostArrays):
    def __init__(self, levels: Any) -> None:
        self.module = sys.modules["torch"]
        self.device = levels.device.index

    def convert(self, values: Any, dtype: str) -> Any:
        return self.module.as_tensor(values, dtype=getattr(self.module, dtype), device="cuda").detach().contiguous()

    def empty(self, shape: tuple[int, ...]) -> Any:
        return self.module.empty(shape, dtype=self.module.float64, device="cuda")

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def stream(self) -> int:
        return int(self.module.cuda.current_stream().cuda_stream)

    def selected(self) -> Any:
        return self.module.cuda.device(self.device)


def arrays_for(levels: Any) -> HostArrays:
    if "cupy" in sys.modules and isinstance(levels, sys.modules["cupy"].ndarray):
        return CupyArrays(levels)
    if "torch" in sys.modules and isinstance(levels, sys.modules["torch"].Tensor) and levels.is_cuda:
        return TorchArrays(levels)
    return HostArrays()


def without_masks(levels: Any, weights: Any) -> tuple[Any, Any]:
    """A masked level or weight takes no part, which is what a weight of 0 means."""
    if np.ma.isMaskedArray(weights):
        weights = weights.filled(0)
    if np.ma.is_masked(levels):
        kind = np.float32 if is_single(weights) else np.float64
        return levels.data, np.where(levels.mask, kind(0), np.asarray(1 if weights is None else weights, kind))
    return levels, weights


def filled(values: Any) -> Any:
    """A masked number is not known, so its system is refused."""
    return values.astype(float).filled(np.nan) if np.ma.isMaskedArray(values) else values


def joined(values: Any) -> Any:
    """NumPy would drop the masks of a list's arrays."""
    masked = isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values))
    return np.ma.array(values) if masked else values


def is_single(array: Any) -> bool:
    return str(getattr(array, "dtype", "")).endswith(("float32", "float16", ">f4", ">f2"))
