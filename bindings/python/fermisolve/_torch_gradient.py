"""The backward and the forward derivative of a solve in PyTorch.

A plain first derivative goes through the library's kernel. Any other is made of PyTorch's operations, by the rules in
`_derivatives`, so that it can be differentiated again.
"""

import ctypes
import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._call import DIAGNOSES, Addressed, describe_spectra, plain_problem, values_of
from ._derivatives import (
    COLD,
    LIFTED_MU,
    NO_DERIVATIVE_AT_ZERO,
    NO_DERIVATIVES,
    Cotangents,
    Point,
    Rule,
    point_of,
    pull_back,
)
from ._library import BACKENDS, SMEARINGS, check, context, library
from ._structures import Gradient
from ._sweeps import Batch
from ._torch_arrays import Operations, Tensors, is_plain, is_transformed

# The operators may wait for the device, and take memory that is not PyTorch's.
UNSAFE_IN_CUDA_GRAPHS = (torch.Tag.cudagraph_unsafe,)

INPUTS = ("levels", "weights", "electrons", "excess", "kT", "guess", "mu")
MONOTONE = (SMEARINGS.index("fermi-dirac"), SMEARINGS.index("gaussian"))
_KEPT = (LIFTED_MU, "condition", "entropy", "vbm", "cbm")
_IN_KERNEL = ("mu", "energy", "entropy", "free_energy", "occupations")


@dataclasses.dataclass
class Solved:
    """What the derivatives need to know of a call besides its tensors. `rule` lacks its result."""

    outputs: tuple[str, ...]
    rule: Rule
    weight: float
    offsets: tuple[int, ...] | None
    threads: int


def output_names(columns: Sequence[str], occupations: bool) -> tuple[str, ...]:
    """The first two are integers."""
    return ("status", "condition", *columns[len(DIAGNOSES) :], LIFTED_MU, *(["occupations"] if occupations else []))


def save(ctx: Any, solved: Solved, inputs: Sequence[Any], outputs: Sequence[Tensor]) -> list[Any]:
    """The inputs may be floats. Returns the tensors that it saved."""
    results = dict(zip(solved.outputs, outputs, strict=True))
    ctx.solved = solved
    ctx.floats = [None if isinstance(value, Tensor) else value for value in inputs]
    tensors = [value if isinstance(value, Tensor) else None for value in inputs] + [results.get(name) for name in _KEPT]
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*tensors)
    return tensors


def _restore(ctx: Any, tensors: Sequence[Any]) -> tuple[Batch, dict[str, Any]]:
    solved = ctx.solved
    levels, weights, *numbers = (
        own if tensor is None else tensor for own, tensor in zip(ctx.floats, tensors, strict=False)
    )
    results = dict(zip(("mu", *_KEPT[1:]), tensors[len(INPUTS) :], strict=True))
    return Batch(levels, solved.weight if weights is None else weights, numbers, solved.offsets), results


@torch.library.custom_op("fermisolve::require", mutates_args=(), tags=UNSAFE_IN_CUDA_GRAPHS)
def _require(holds: Tensor, reason: str) -> Tensor:
    """Gives 1 or raises. As an operator it does so when the gradient is computed, and not when that is compiled."""
    if not holds.all():
        raise NotImplementedError(f"fermisolve: {reason}")
    return holds.new_ones((), dtype=torch.float64)


_require.register_fake(lambda holds, _: holds.new_empty((), dtype=torch.float64))
_require.register_vmap(lambda _, __, holds, reason: (_require(holds, reason), None))


def _run_kernel(
    levels: Tensor,
    weights: Tensor | None,
    kT: Tensor,
    mu: Tensor,
    entropy: Tensor,
    cotangents: Sequence[Tensor | None],
    offsets: Sequence[int],
    weight: float,
    smearing: int,
    threads: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """From the cotangents on the results in _IN_KERNEL, to those on the levels, the count and kT."""
    levels, weights, kT, mu, entropy, *given = (
        None if own is None else own.contiguous() for own in (levels, weights, kT, mu, entropy, *cotangents)
    )
    starts = torch.tensor(offsets, device=levels.device) if offsets else None
    longest = Batch(levels, weight, (), tuple(offsets) or None).longest()
    problem = plain_problem(
        describe_spectra(levels, weight if weights is None else weights, starts, longest, Tensor.data_ptr)
    )
    problem.smearing = smearing
    problem.kT = values_of(Addressed(kT.data_ptr(), kT.numel()))
    problem.mu = values_of(Addressed(mu.data_ptr(), mu.numel()))
    found = torch.empty_like(levels), torch.empty_like(mu), torch.empty_like(mu)
    gradient = Gradient(*(None if own is None else own.data_ptr() for own in (*given, entropy, *found)))
    places = ctypes.byref(problem), ctypes.byref(gradient)
    if levels.is_cuda:
        opened = context(BACKENDS.index("gpu"), levels.device.index, 1)
        check(
            library.fermisolve_pull_back_device(opened, *places, torch.cuda.current_stream(levels.device).cuda_stream)
        )
    else:
        check(library.fermisolve_pull_back(context(BACKENDS.index("cpu"), 0, threads), *places))
    return found


_kernel = torch.library.custom_op("fermisolve::pull_back", _run_kernel, mutates_args=(), tags=UNSAFE_IN_CUDA_GRAPHS)
_kernel.register_fake(lambda levels, _, __, mu, *___: tuple(own.new_empty(own.shape) for own in (levels, mu, mu)))


def _suits_kernel(solved: Solved, batch: Batch, mu: Tensor, used: dict[str, Tensor], needed: Sequence[bool]) -> bool:
    levels, weights = batch.levels, batch.weights
    if torch.is_grad_enabled() or is_transformed() or not all(map(torch._C._has_storage, used.values())):
        return False
    if solved.rule.smearing not in MONOTONE or solved.rule.mu_given or needed[INPUTS.index("weights")]:
        return False
    if not used.keys() <= set(_IN_KERNEL) or mu.shape != batch.systems() or (batch.offsets and levels.ndim > 1):
        return False
    if levels.is_cuda and mu.numel() < 32 and levels.shape[-1] > 1 << 18:  # the kernel would leave most of the GPU idle
        return False
    return isinstance(weights, float) or weights.shape in (levels.shape, levels.shape[-1:])


def _by_kernel(solved: Solved, batch: Batch, results: dict[str, Any], used: dict[str, Tensor]) -> Cotangents:
    mu, kT = results["mu"], Tensors(batch.levels.device).convert(batch.numbers[2], "float64")
    weights = None if isinstance(batch.weights, float) else batch.weights
    run = _run_kernel if is_plain(batch.levels) and not batch.levels.is_meta else _kernel
    levels, count, heat = run(
        *(batch.levels, weights, kT.expand_as(mu) if kT.ndim else kT, mu, results["entropy"]),
        [used.get(name) for name in _IN_KERNEL],
        list(batch.offsets or ()),
        *(solved.weight, solved.rule.smearing, solved.threads),
    )
    return Cotangents(levels=levels, count=count, kT=heat)


def _variables_of(name: str, mu_given: bool) -> tuple[str, ...]:
    """The variables of the rules that an input adds to."""
    if name == "electrons":
        return "count", "electrons"
    if name == "excess":
        return () if mu_given else ("count",)
    return () if name == "guess" else (name,)


def _wanted(needed: Sequence[bool], mu_given: bool) -> tuple[str, ...]:
    names = [name for name, own in zip(INPUTS, needed, strict=False) if own]
    return tuple(dict.fromkeys(variable for name in names for variable in _variables_of(name, mu_given)))


def _on_inputs(found: Cotangents, batch: Batch, needed: Sequence[bool], mu_given: bool) -> list[Any]:
    """Each in its input's own shape and type."""
    parts: list[Any] = []
    for name, value, is_needed in zip(INPUTS, (batch.levels, batch.weights, *batch.numbers), needed, strict=False):
        if not is_needed:
            parts.append(None)
            continue
        terms = [found[own] for own in _variables_of(name, mu_given) if own in found]
        part = sum(terms[1:], terms[0]) if terms else torch.zeros_like(value)
        part = part if part.shape == value.shape else part.sum_to_size(value.shape)
        parts.append(part if part.dtype == value.dtype else part.to(value.dtype))
    return parts


def _point(solved: Solved, batch: Batch, results: dict[str, Any]) -> Point:
    return point_of(Tensors(batch.levels.device), batch, solved.rule.mu_given, results)


def backward(ctx: Any, cotangents: Sequence[Any]) -> list[Any]:
    """The cotangents on INPUTS. A result without a derivative raises if the loss depends on it."""
    solved, needed = ctx.solved, ctx.needs_input_grad
    batch, results = _restore(ctx, ctx.saved_tensors)
    used, zeros = {}, []
    for name, cotangent in zip(solved.outputs[2:], cotangents[2:], strict=True):
        if cotangent is None:
            continue
        rule = solved.rule._replace(result=name)
        if reason := rule.refusal():
            zeros.append(_require(cotangent == 0, reason) - 1)
        elif rule.must_check_kT() and not (is_plain(batch.numbers[2]) and batch.numbers[2].all()):
            used[name] = cotangent * _require(batch.numbers[2] != 0, NO_DERIVATIVE_AT_ZERO)
        else:
            used[name] = cotangent

    if used and solved.rule.warmth != COLD and _suits_kernel(solved, batch, results["mu"], used, needed):
        found = _by_kernel(solved, batch, results, used)
    else:
        found = Cotangents()
        point, wanted = _point(solved, batch, results), _wanted(needed, solved.rule.mu_given)
        for name, cotangent in used.items():
            for variable, term in pull_back(
                Operations(point), solved.rule._replace(result=name), point, cotangent, wanted
            ).items():
                found.add(variable, term)
    parts = _on_inputs(found, batch, needed, solved.rule.mu_given)
    for zero in zeros:  # a compiler would drop a check whose result is not used
        parts = [None if part is None else part + zero.to(part.dtype) for part in parts]
    return parts


def forward_derivative(ctx: Any, tangents: Sequence[Any]) -> list[Any]:
    """PyTorch turns forward mode off in here, which would make an enclosing forward derivative 0 without a word."""
    with forward_ad._set_fwd_grad_enabled(True):
        primals = [own if own is None else forward_ad.unpack_dual(own).primal for own in ctx.saved_tensors]
        return _transposed_backward(ctx.solved, *_restore(ctx, primals), tangents)


def _transposed_backward(solved: Solved, batch: Batch, results: dict[str, Any], tangents: Sequence[Any]) -> list[Any]:
    """Forward mode cannot tell which results are used, so one without a rule gets NaN."""
    needed = [tangent is not None for tangent in tangents[: len(INPUTS)]]
    point, wanted = _point(solved, batch, results), _wanted(needed, solved.rule.mu_given)
    if solved.rule.refusal() == NO_DERIVATIVES:
        raise NotImplementedError(f"fermisolve: {NO_DERIVATIVES}")

    def tangent_of(rule: Rule) -> Tensor:
        def transposed(cotangent: Tensor) -> list[Tensor]:
            found = pull_back(Operations(point), rule, point, cotangent, wanted)
            return [part for part in _on_inputs(found, batch, needed, rule.mu_given) if part is not None]

        zero = torch.zeros_like(point.levels if rule.result == "occupations" else point.kT)
        if rule.refusal():
            return zero + torch.nan
        (tangent,) = torch.func.vjp(transposed, zero)[1]([own for own in tangents if own is not None])
        return tangent

    return [None, None, *(tangent_of(solved.rule._replace(result=name)) for name in solved.outputs[2:])]
