"""The few array operations that a solve needs, for NumPy and CuPy, and the choice among the kinds of array."""

import ctypes
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._call import DIAGNOSES, Launch, Request, call_on_gpu, call_on_host, describe_spectra, report_diagnoses
from ._sweeps import Batch, solve_broadcast


class HostArrays:
    """NumPy arrays, and whatever converts to one."""

    module: Any = np
    traces = False

    def convert(self, values: Any, dtype: str) -> Any:
        """An array of that type. It is `values` itself if that is one already."""
        return self.module.asarray(values, dtype)

    def contiguous(self, array: Any) -> Any:
        return self.module.asarray(array, order="C")

    def permuted(self, array: Any, order: Sequence[int]) -> Any:
        return array.transpose(order)

    def uniform(self, weights: Any) -> Any:
        """One weight for all levels, as a float if that costs nothing."""
        return weights.item()

    def empty(self, shape: tuple[int, ...]) -> Any:
        return self.module.empty(shape)

    def identity(self, size: int) -> Any:
        return self.convert(np.eye(size), "float64")

    def is_complex(self, values: Any) -> bool:
        return bool(self.module.iscomplexobj(values))

    def constant(self, array: Any) -> Any:
        """The same values without derivatives."""
        return array

    def has_values(self, array: Any) -> bool:
        """Whether Python can look at them now."""
        return True

    def may_be_differentiated(self, *arrays: Any) -> bool:
        return False

    def address(self, array: Any) -> int:
        try:
            return ctypes.addressof(ctypes.c_char.from_buffer(array))  # faster than array.ctypes
        except (TypeError, ValueError):  # it is read-only or empty
            return int(array.ctypes.data)

    def call(self, request: Request, launch: Launch) -> None:
        call_on_host(request, launch)

    def launch(self, request: Request, batch: Batch, repeats: Any, shape: tuple[int, ...], points: int) -> Any:
        """Solves a batch of contiguous arrays. Returns a table [columns, *shape], and the occupations or None."""
        address = self.address
        table = self.empty((len(request.columns), *shape))
        occupations = self.empty(batch.levels.shape) if request.occupations else None
        offsets = None if batch.offsets is None else self.contiguous(self.convert(batch.offsets, "int64"))
        launch = Launch(
            spectra=describe_spectra(batch.levels, batch.weights, offsets, batch.longest(), address),
            numbers=batch.addressed(address, repeats),
            points=points,
            table=address(table),
            occupations=address(occupations) if request.occupations else None,
        )
        self.call(request, launch)
        return table, occupations

    def diagnose(self, request: Request, table: Any) -> None:
        """Tells of what the table's first rows hold."""
        diagnoses = table[: len(DIAGNOSES)].view(np.int64)
        if np.count_nonzero(diagnoses):
            report_diagnoses(request, *diagnoses)

    def solve(self, request: Request, batch: Batch) -> dict[str, Any]:
        """The results by name."""
        table, occupations = solve_broadcast(self, request, batch)
        self.diagnose(request, table)
        results = dict(zip(request.columns, table, strict=True), occupations=occupations)
        results["status"] = table.view(np.int64)[0]
        return results


class CupyArrays(HostArrays):
    def __init__(self, levels: Any) -> None:
        self.module = sys.modules["cupy"]
        self.device = levels.device

    def convert(self, values: Any, dtype: str) -> Any:
        with self.device:
            return super().convert(values, dtype)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def call(self, request: Request, launch: Launch) -> None:
        call_on_gpu(request, launch, self.device.id, self.module.cuda.get_current_stream().ptr)

    def diagnose(self, request: Request, table: Any) -> None:
        if request.check:
            super().diagnose(request, table[: len(DIAGNOSES)].get())

    def solve(self, request: Request, batch: Batch) -> dict[str, Any]:
        with self.device:
            return super().solve(request, batch)


HOST = HostArrays()


def _check_jax_version() -> None:
    jax = sys.modules["jax"]
    if jax.__version_info__ < (0, 9):
        raise ImportError(
            f"fermisolve needs JAX 0.9 or later, and this is {jax.__version__}; upgrade it, or pass NumPy arrays"
        )


def arrays_for(*given: Any) -> HostArrays:
    """The first of these that is a CuPy, PyTorch or JAX array decides."""
    for value in given:
        if value is None or isinstance(value, (float, int, np.ndarray)):
            continue
        if isinstance(value, (list, tuple)):
            if value and (arrays := arrays_for(value[0])) is not HOST:
                return arrays
        elif "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
            from ._torch import TorchArrays

            return TorchArrays(value.device)
        elif "cupy" in sys.modules and isinstance(value, sys.modules["cupy"].ndarray):
            return CupyArrays(value)
        elif "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array):
            _check_jax_version()
            from ._jax import JaxArrays

            return JaxArrays()
    return HOST


def without_masks(levels: Any, weights: Any) -> tuple[Any, Any]:
    """A masked level or weight takes no part, which is what a weight of 0 means."""
    if np.ma.isMaskedArray(weights):
        weights = weights.filled(0)
    if np.ma.is_masked(levels):
        kind: Any = np.float32 if is_single(weights) else np.float64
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
    kind = getattr(array, "dtype", None)
    if isinstance(kind, np.dtype):
        return kind.itemsize <= 4 and (kind.kind == "f" or kind.name == "bfloat16")
    return str(kind).endswith(("float32", "float16"))
