"""PyTorch tensors: the library as a custom operator, and the derivatives as autograd functions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._arrays import HOST, HostArrays
from ._call import DIAGNOSES, Launch, Request, call_on_gpu, call_on_host
from ._derivatives import LIFTED_MU, NO_DERIVATIVE_AT_ZERO, VARIABLES, Point, Rule, pull_back, with_derivatives
from ._sweeps import Batch, in_front, solve_broadcast


class TorchArrays(HostArrays):
    module = torch
    traces = True

    def __init__(self, device: torch.device) -> None:
        if device.type not in ("cpu", "cuda", "meta"):
            raise ValueError(f"tensors must be on the CPU or an NVIDIA GPU, and are on {device}")
        self.device = device

    def convert(self, values: Any, dtype: str) -> Any:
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

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def call(self, request: Request, launch: Launch) -> None:
        if self.device.type == "cpu":
            return call_on_host(request, launch)
        with torch.cuda.device(self.device):
            return call_on_gpu(request, launch, torch.cuda.current_device(), torch.cuda.current_stream().cuda_stream)

    def run(self, request: Request, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The table's rows of floats; its first and last, the status and the condition; and the occupations."""
        table, occupations = solve_broadcast(self, request, batch)
        if request.check or self.device.type == "cpu":
            HOST.diagnose(request, table[: len(DIAGNOSES)].cpu().numpy())
        integers = table.view(torch.int64)[:: len(table) - 1].clone(memory_format=torch.contiguous_format)
        return table[len(DIAGNOSES) : -1].clone(), integers, self.empty((0,)) if occupations is None else occupations

    def solve(self, request: Request, batch: Batch) -> dict[str, Any]:
        request = Request(request.columns + ("condition",), *list(request)[1:])
        uniform = isinstance(batch.weights, float)
        levels = batch.levels.detach()
        weights = batch.weights if uniform else batch.weights.detach()
        numbers = [self.convert(number, "float64").detach() for number in batch.numbers]
        if request.methods:
            table, integers, occupations = self.run(request, Batch(levels, weights, numbers))
        else:
            flags = request.occupations, request.smearing, request.order, request.mu_given, request.check
            table, integers, occupations = _solve(
                *(levels, None if uniform else weights, *numbers, list(batch.offsets or ())),
                " ".join(request.columns),
                [int(flag) for flag in (*flags, request.backend, request.device, request.threads)],
                *(weights if uniform else 1.0, request.tolerance, request.unit_in_ev),
            )
        results = {name: table[row] for row, name in enumerate(request.columns[len(DIAGNOSES) : -1])}
        results.update(
            status=integers[0], condition=integers[1], occupations=occupations if request.occupations else None
        )
        return with_derivatives(self, request, batch, results)

    def systems_of(self, offsets: Sequence[int]) -> Tensor:
        starts = self.convert(list(offsets), "int64")
        return torch.repeat_interleave(starts[1:] - starts[:-1], output_size=offsets[-1])

    def tie(self, rule: Rule, value: Tensor, point: Point) -> Any:
        return _Tied.apply(value, *point, *rule)

    def refuse(self, reason: str, value: Tensor, point: Point) -> Any:
        return _Refused.apply(value, reason, *list(point)[:VARIABLES])


def _request(columns: str, settings: Sequence[int], tolerance: float, unit_in_ev: float) -> Request:
    occupations, smearing, order, mu_given, check, backend, device, threads = settings
    return Request(
        columns=tuple(columns.split()),
        occupations=bool(occupations),
        smearing=smearing,
        order=order,
        tolerance=tolerance,
        mu_given=bool(mu_given),
        backend=backend,
        device=device,
        threads=threads,
        check=bool(check),
        unit_in_ev=unit_in_ev,
    )


def _batch(levels: Tensor, weights: Any, weight: float, numbers: Sequence[Tensor], offsets: Sequence[int]) -> Batch:
    return Batch(levels, float(weight) if weights is None else weights, numbers, tuple(offsets) or None)


@torch.library.custom_op("fermisolve::solve", mutates_args=())
def _solve(
    levels: Tensor,
    weights: Tensor | None,
    electrons: Tensor,
    excess: Tensor,
    kT: Tensor,
    guess: Tensor,
    mu: Tensor,
    offsets: Sequence[int],
    columns: str,
    settings: Sequence[int],
    weight: float,
    tolerance: float,
    unit_in_ev: float,
) -> tuple[Tensor, Tensor, Tensor]:
    batch = _batch(levels, weights, weight, (electrons, excess, kT, guess, mu), offsets)
    return TorchArrays(levels.device).run(_request(columns, settings, tolerance, unit_in_ev), batch)


@_solve.register_fake
def _shapes(levels: Tensor, weights: Any, *others: Any) -> tuple[Tensor, Tensor, Tensor]:
    offsets, columns, settings = others[5:8]
    shape, empty = _batch(levels, weights, 1.0, others[:5], offsets).shape(), TorchArrays(levels.device).empty
    filled = (*(shape[:-1] if offsets else shape), levels.shape[-1]) if settings[0] else (0,)
    return (
        empty((len(columns.split()) - len(DIAGNOSES) - 1, *shape)),
        levels.new_empty((2, *shape), dtype=torch.int64),
        empty(filled),
    )


@_solve.register_vmap
def _mapped(_: Any, axes: Sequence[Any], *arguments: Any) -> Any:
    arrays = [
        array if axis is None else array.movedim(axis, 0) for array, axis in zip(arguments[:7], axes, strict=False)
    ]
    arrays = in_front(arrays, [axis is not None for axis in axes[:7]], bool(arguments[7]))
    return _solve(*arrays, *arguments[7:]), (1, 1, 0 if arguments[9][0] else None)


@torch.library.custom_op("fermisolve::require", mutates_args=())
def _require(holds: Tensor, reason: str) -> Tensor:
    """Gives 1 or raises. As an operator it does so when the gradient is computed, and not when that is compiled."""
    if not holds.all():
        raise NotImplementedError(f"fermisolve: {reason}")
    return holds.new_ones((), dtype=torch.float64)


_require.register_fake(lambda holds, _: holds.new_empty((), dtype=torch.float64))
_require.register_vmap(lambda _, __, holds, reason: (_require(holds, reason), None))


class _Operations:
    """What the rules need: sums and minima over a system's levels, and a system's number at each of its levels."""

    module = torch

    def __init__(self, point: Point) -> None:
        self.system_of, self.zeros = point.system_of, torch.zeros_like(point.condition, dtype=torch.float64)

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


class _Tied(torch.autograd.Function):
    """A value, a Point and a Rule. Each result has its own, so that those which are not used cost nothing."""

    generate_vmap_rule = True

    @staticmethod
    def forward(
        value: Tensor,
        levels: Tensor,
        weights: Tensor,
        count: Tensor,
        kT: Tensor,
        mu: Tensor,
        condition: Tensor,
        system_of: Tensor | None,
        result: str,
        smearing: int,
        order: int,
        mu_given: bool,
        kT_known: bool,
    ) -> Tensor:
        return value.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.save_for_backward(*inputs[1:8])
        ctx.rule = inputs[8:]

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        rule, (levels, weights, count, kT, mu, *rest) = Rule(*ctx.rule), ctx.saved_tensors
        if not rule.kT_known:
            cotangent = cotangent * _require(kT != 0, NO_DERIVATIVE_AT_ZERO)
        if torch.is_grad_enabled() and not rule.mu_given:
            mu = _Tied.apply(mu, *ctx.saved_tensors, LIFTED_MU, *ctx.rule[1:])
        point = Point(levels.double(), weights, count, kT, mu, *rest)
        parts = pull_back(_Operations(point), rule, point, cotangent, tuple(ctx.needs_input_grad[1 : VARIABLES + 1]))
        return None, None if parts[0] is None else parts[0].to(levels.dtype), *parts[1:], *[None] * 7


class _Refused(torch.autograd.Function):
    """A value that raises if a gradient flows through it."""

    generate_vmap_rule = True

    @staticmethod
    def forward(value: Tensor, reason: str, a: Tensor, b: Tensor, c: Tensor, d: Tensor, e: Tensor) -> Tensor:
        return value.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.reason = inputs[1]
        ctx.save_for_backward(*inputs[2:])

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        zero = _require(cotangent == 0, ctx.reason) - 1
        return None, None, *(zero.to(variable.dtype).expand_as(variable) for variable in ctx.saved_tensors)
