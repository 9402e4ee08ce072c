"""PyTorch tensors: the library as a custom operator that carries its own gradient, so that an export keeps it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ._arrays import HOST
from ._call import DIAGNOSES, Request
from ._derivatives import LIFTED_MU, Rule, warmth_of
from ._sweeps import Batch, in_front, solve_broadcast
from ._torch_arrays import Tensors, is_transformed
from ._torch_gradient import INPUTS, UNSAFE_IN_CUDA_GRAPHS, Solved, backward, forward_derivative, output_names, save

_SETTINGS = ("occupations", "smearing", "order", "mu_given", "check", "backend", "device", "threads")


class TorchArrays(Tensors):
    def solve(self, request: Request, batch: Batch) -> dict[str, Any]:
        uniform = isinstance(batch.weights, float)
        numbers = [self.convert(number, "float64") for number in batch.numbers]
        inputs = batch.levels, None if uniform else batch.weights, *numbers
        weight, warmth = batch.weights if uniform else 1.0, warmth_of(batch.numbers[2])
        if request.methods:  # an operator cannot take a mesh
            outputs = _OnMesh.apply(*inputs, _Arguments(request, batch.offsets, weight, warmth))
        else:
            settings = [int(getattr(request, name)) for name in _SETTINGS] + [warmth]
            offsets, columns = list(batch.offsets or ()), " ".join(request.columns)
            outputs = _differentiable(
                *inputs, offsets, columns, settings, weight, request.tolerance, request.unit_in_ev
            )
        results = dict(zip(output_names(request.columns, request.occupations), outputs, strict=True))
        return {name: own for name, own in results.items() if name not in ("condition", LIFTED_MU)} | {
            "occupations": results.get("occupations")
        }


class _Arguments:
    """Those of a call that are no tensors."""

    def __init__(self, request: Request, offsets: Any, weight: float, warmth: int, packed: Sequence[Any] = ()) -> None:
        self.request = request
        self.packed = packed  # as the operator takes them
        rule = Rule("", request.smearing, request.order, request.mu_given, warmth)
        self.solved = Solved(output_names(request.columns, request.occupations), rule, weight, offsets, request.threads)

    def batch(self, levels: Tensor, weights: Tensor | None, *numbers: Tensor) -> Batch:
        return Batch(levels, float(self.solved.weight) if weights is None else weights, numbers, self.solved.offsets)

    def run(self, *inputs: Any) -> list[Tensor]:
        """The outputs, none of which shares memory with another."""
        arrays = Tensors(inputs[0].device)
        request = self.request._replace(columns=(*self.request.columns, "condition"))
        table, occupations = solve_broadcast(arrays, request, self.batch(*inputs))
        if request.check or arrays.device.type == "cpu":
            HOST.diagnose(request, table[: len(DIAGNOSES)].cpu().numpy())
        status, _, *floats, condition = torch.unbind_copy(table)
        outputs = [status.view(torch.int64), condition.view(torch.int64), *floats, floats[0].clone()]
        return outputs if occupations is None else [*outputs, occupations]


def _unpack(*packed: Any) -> _Arguments:
    offsets, columns, settings, weight, tolerance, unit_in_ev = packed
    fields = dict(zip(_SETTINGS, settings, strict=False))
    request = Request(columns=tuple(columns.split()), tolerance=tolerance, unit_in_ev=unit_in_ev, **fields)
    return _Arguments(request, tuple(offsets) or None, weight, settings[-1], packed)


@torch.library.custom_op("fermisolve::solve", mutates_args=(), tags=UNSAFE_IN_CUDA_GRAPHS)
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
) -> list[Tensor]:
    arguments = _unpack(offsets, columns, settings, weight, tolerance, unit_in_ev)
    return arguments.run(levels, weights, electrons, excess, kT, guess, mu)


@_solve.register_fake
def _shapes(*given: Any) -> list[Tensor]:
    levels, arguments = given[0], _unpack(*given[len(INPUTS) :])
    shape = arguments.batch(*given[: len(INPUTS)]).shape()
    filled = (*(shape[:-1] if arguments.solved.offsets else shape), levels.shape[-1])
    return [
        levels.new_empty(filled if name == "occupations" else shape, dtype=torch.int64 if place < 2 else torch.float64)
        for place, name in enumerate(arguments.solved.outputs)
    ]


@_solve.register_vmap
def _mapped(_: Any, axes: Sequence[Any], *given: Any) -> Any:
    inputs, packed, axes = given[: len(INPUTS)], given[len(INPUTS) :], axes[: len(INPUTS)]
    moved = [tensor if axis is None else tensor.movedim(axis, 0) for tensor, axis in zip(inputs, axes, strict=True)]
    outputs = _solve(*in_front(moved, [axis is not None for axis in axes], ragged=bool(packed[0])), *packed)
    return outputs, [0] * len(outputs)


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
    save(ctx, _unpack(*inputs[len(INPUTS) :]).solved, inputs[: len(INPUTS)], output)


def _backward(ctx: Any, cotangents: Sequence[Any]) -> Any:
    """An empty list counts as one of tensors, whose gradients are a list."""
    return *backward(ctx, cotangents), None if ctx.solved.offsets else [], *[None] * 5


_solve.register_autograd(_backward, setup_context=_save)


class _Transformable(torch.autograd.Function):
    """The operator for torch.func and forward mode."""

    generate_vmap_rule = True

    @staticmethod
    def forward(*given: Any) -> tuple[Tensor, ...]:
        return tuple(_solve(*given[:-1], *given[-1].packed))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.mark_non_differentiable(*output[:2])
        ctx.save_for_forward(*save(ctx, inputs[-1].solved, inputs[:-1], output))

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        return *backward(ctx, cotangents), None

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return tuple(forward_derivative(ctx, tangents))


class _OnMesh(_Transformable):
    @staticmethod
    def forward(*given: Any) -> tuple[Tensor, ...]:
        return tuple(given[-1].run(*given[:-1]))


@torch.compiler.allow_in_graph
def _differentiable(*given: Any) -> Any:
    if is_transformed():
        return list(_Transformable.apply(*given[: len(INPUTS)], _unpack(*given[len(INPUTS) :])))
    return _solve(*given)
