"""JAX arrays: the library as a custom call on XLA's own buffers and stream, and the derivatives as custom JVPs."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.custom_derivatives import SymbolicZero
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ._arrays import HOST, HostArrays
from ._call import (
    DIAGNOSES,
    Launch,
    Request,
    call_on_gpu,
    call_on_host,
    describe_spectra,
    on_cpu_by_default,
    report_diagnoses,
)
from ._derivatives import (
    EDGES,
    LIFTED_MU,
    NO_DERIVATIVE_AT_ZERO,
    NO_DERIVATIVES,
    VARIABLES,
    Point,
    Rule,
    point_of,
    pull_back,
    warmth_of,
)
from ._sweeps import Batch, in_front, solve_broadcast
from .densities import Density
from .results import Evaluation, Result

jax.tree_util.register_dataclass(Result)
jax.tree_util.register_dataclass(Evaluation)
jax.tree_util.register_dataclass(Density)


def _callback(
    request: Request, warns: bool, floats: Batch, repeats: Any, points: int, call: Any, results: Any, arrays: Any
) -> None:
    """`floats` has None in place of each array."""
    on_gpu = results[0].__dlpack_device__()[0] != 1

    def address(buffer: Any) -> int:
        return int(buffer.__cuda_array_interface__["data"][0] if on_gpu else np.asarray(buffer).ctypes.data)

    levels, weights, *numbers, offsets = (
        own if buffer is None else buffer
        for own, buffer in zip((None, floats.weights, *floats.numbers, None), arrays, strict=True)
    )
    batch = Batch(levels, weights, numbers, floats.offsets)
    table, occupations = results
    launch = Launch(
        spectra=describe_spectra(levels, weights, offsets, batch.longest(), address),
        numbers=batch.addressed(address, repeats),
        points=points,
        table=address(table),
        occupations=address(occupations) if occupations else None,
    )
    if on_gpu:
        call_on_gpu(request, launch, table.__dlpack_device__()[1], call.stream)
    else:
        call_on_host(on_cpu_by_default(request), launch)
        if warns:
            HOST.diagnose(request, np.asarray(table))


def _split(values: Sequence[Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The floats and the arrays, each with None in the others' places."""
    floats = tuple(value if isinstance(value, float) else None for value in values)
    return floats, tuple(None if isinstance(value, float) else value for value in values)


def _join(floats: Sequence[Any], arrays: Sequence[Any], offsets: Any) -> Batch:
    levels, weights, *numbers = (own if array is None else array for own, array in zip(floats, arrays, strict=True))
    return Batch(levels, weights, numbers, offsets)


class JaxArrays(HostArrays):
    """Without jax_enable_x64, results and derivatives are float32. The solve is in float64 even so."""

    module = jnp
    traces = True

    def __init__(self, warns: bool = False) -> None:
        self.warns = warns  # from inside the call, on a CPU

    def convert(self, values: Any, dtype: str) -> Any:
        return jnp.asarray(values, jax.dtypes.canonicalize_dtype(dtype))

    def contiguous(self, array: Any) -> Any:
        return array

    def uniform(self, weights: Any) -> Any:
        return weights

    def constant(self, array: Any) -> Any:
        return jax.lax.stop_gradient(array)

    def has_values(self, array: Any) -> bool:
        return not isinstance(array, jax.core.Tracer)

    def may_be_differentiated(self, *arrays: Any) -> bool:
        return not all(map(self.has_values, arrays))

    def operations(self) -> "Operations":
        return Operations(None)

    def launch(self, request: Request, batch: Batch, repeats: Any, shape: tuple[int, ...], points: int) -> Any:
        floats, arrays = _split((batch.levels, batch.weights, *batch.numbers))
        table = jax.ShapeDtypeStruct((len(request.columns), *shape), jnp.float64)
        occupations = jax.ShapeDtypeStruct(batch.levels.shape, jnp.float64) if request.occupations else None
        callback = functools.partial(
            _callback, request, self.warns, Batch(None, floats[1], floats[2:], batch.offsets), repeats, points
        )
        offsets = None if batch.offsets is None else jnp.asarray(batch.offsets, jnp.int64)
        return buffer_callback(callback, (table, occupations))((*arrays, offsets))

    def solve(self, request: Request, batch: Batch) -> dict[str, Any]:
        """A callback with an effect would rule out remat and mapped loops, so only a traced check takes one."""
        floats, arrays = _split((batch.levels, batch.weights, *batch.numbers))
        traced = any(isinstance(array, jax.core.Tracer) for array in arrays)
        results: dict[str, Any] = _solve(request, floats, batch.offsets, traced and not request.check, arrays)
        diagnoses = results["status"], results["warnings"]
        if request.check and isinstance(diagnoses[0], jax.core.Tracer):
            jax.experimental.io_callback(functools.partial(report_diagnoses, request), None, *diagnoses)
        elif not isinstance(diagnoses[0], jax.core.Tracer) and (request.check or jax.default_backend() == "cpu"):
            report_diagnoses(request, *diagnoses)
        return results

    def systems_of(self, offsets: Sequence[int]) -> Any:
        return jnp.asarray(np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)))


def _values(request: Request, floats: Sequence[Any], offsets: Any, warns: bool, arrays: Sequence[Any]) -> Any:
    """The columns by name, with no derivatives."""
    real, whole = (jax.dtypes.canonicalize_dtype(name) for name in ("float64", "int64"))

    @custom_vmap
    def run(*arrays: Any) -> Any:
        with jax.enable_x64(True):
            wide = [arrays[0], *(array if array is None else array.astype(jnp.float64) for array in arrays[1:])]
            table, occupations = solve_broadcast(JaxArrays(warns), request, _join(floats, wide, offsets))
            results = {name: row.astype(real) for name, row in zip(request.columns, table, strict=True)}
            for name in *DIAGNOSES, "condition":
                results[name] = jax.lax.bitcast_convert_type(table[request.columns.index(name)], jnp.int64).astype(
                    whole
                )
            return results | {"occupations": None if occupations is None else occupations.astype(real)}

    @run.def_vmap
    def mapped(_: int, batched: Sequence[Any], *arrays: Any) -> Any:
        results = _values(
            request, floats, offsets, warns, in_front(arrays, [bool(own) for own in batched], offsets is not None)
        )
        return results, jax.tree.map(lambda _: True, results)

    return run(*arrays)


@functools.partial(jax.jit, static_argnums=(0, 1, 2, 3))
def _solve(request: Request, floats: Sequence[Any], offsets: Any, warns: bool, arrays: Sequence[Any]) -> dict[str, Any]:
    request = request._replace(columns=(*request.columns, "condition"))
    results = _values(request, floats, offsets, warns, jax.lax.stop_gradient(arrays))
    batch = _join(floats, arrays, offsets)
    results, point = _varying_alike((results, point_of(JaxArrays(), batch, request.mu_given, results)))
    del results["condition"]
    for name, value in results.items():
        if name not in DIAGNOSES and value is not None:
            rule = Rule(name, request.smearing, request.order, request.mu_given, warmth_of(batch.numbers[2]))
            results[name] = _with_derivative(rule, value, point)
    return dict(results)


def _varying_alike(tree: Any) -> Any:
    """Under shard_map, marks each array as differing between the devices wherever any of them does.

    A callback's results come unmarked, as if all devices had the same, and their cotangents would be summed.
    """
    axes = frozenset().union(*map(_varying_axes, jax.tree.leaves(tree)))

    def marked(array: Any) -> Any:
        missing = tuple(axes - _varying_axes(array))
        return jax.lax.pcast(array, missing, to="varying") if missing else array

    return jax.tree.map(marked, tree)


def _varying_axes(array: Any) -> Any:
    kind = jax.typeof(array)
    return kind.mat.varying if hasattr(kind, "mat") else kind.vma  # JAX 0.10 moved them


def _with_derivative(rule: Rule, value: Any, point: Point) -> Any:
    reason = rule.refusal()
    return _refused(reason, value, point[: len(VARIABLES)]) if reason else _tied(rule, value, point)


class Operations:
    """What the rules need: sums and minima over a system's levels, and a system's number at each of its levels."""

    module = jnp

    def __init__(self, point: Point | None) -> None:
        """Only a ragged batch needs its point."""
        self.system_of = point.system_of if point else None
        if point and self.system_of is not None:
            self.zeros = jnp.zeros_like(point.kT)

    def each(self, values: Any) -> Any:
        return values[..., None] if self.system_of is None else values[..., self.system_of]

    def total(self, values: Any) -> Any:
        return values.sum(-1) if self.system_of is None else self.zeros.at[..., self.system_of].add(values)

    def least(self, values: Any) -> Any:
        values = jax.lax.stop_gradient(values)
        return values.min(-1) if self.system_of is None else (self.zeros + jnp.inf).at[..., self.system_of].min(values)

    def constant(self, values: Any) -> Any:
        return jax.lax.stop_gradient(values)

    def erfc(self, values: Any) -> Any:
        return jax.lax.erfc(values)


def _require_warmth(cold: Any) -> Any:
    if np.any(cold):
        raise NotImplementedError(f"fermisolve: {NO_DERIVATIVE_AT_ZERO}")
    return np.ones_like(cold)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _tied(rule: Rule, value: Any, point: Point) -> Any:
    return value


@functools.partial(_tied.defjvp, symbolic_zeros=True)
def _push_forward(rule: Rule, primals: Any, tangents: Any) -> Any:
    """The transpose of the rule for cotangents."""
    value, point = primals
    moving = {name: own for name, own in zip(VARIABLES, tangents[1], strict=False) if not isinstance(own, SymbolicZero)}
    at = point
    if not rule.mu_given and rule.result not in EDGES:
        at = at._replace(mu=_with_derivative(rule._replace(result=LIFTED_MU), point.mu, point))
    if rule.must_check_kT():
        flag = jax.ShapeDtypeStruct((), bool)
        warm = jax.pure_callback(_require_warmth, flag, (point.kT == 0).any(), vmap_method="broadcast_all")
        at = at._replace(kT=at.kT * warm)

    def transposed(cotangent: Any) -> dict[str, Any]:
        parts = pull_back(Operations(at), rule, at, cotangent, tuple(moving))
        return {name: parts[name] if name in parts else jnp.zeros_like(getattr(at, name)) for name in moving}

    return _tied(rule, value, point), jax.linear_transpose(transposed, value)(moving)[0]


def _raise(*_: Any, reason: str) -> Any:
    raise NotImplementedError(f"fermisolve: {reason}")


def _not_a_number(tangent: Any, reason: str) -> Any:
    return _raise(reason=reason) if reason == NO_DERIVATIVES else tangent + jnp.nan


# A tangent that raises in reverse mode, if the loss depends on it. Forward mode computes all results' tangents, so
# there it is NaN, unless no result has any.
_no_tangent = Primitive("fermisolve_no_tangent")
_no_tangent.def_impl(_not_a_number)
_no_tangent.def_abstract_eval(lambda tangent, reason: tangent)
mlir.register_lowering(_no_tangent, mlir.lower_fun(_not_a_number, multiple_results=False))
batching.defvectorized(_no_tangent)
ad.deflinear2(_no_tangent, _raise)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _refused(reason: str, value: Any, variables: Any) -> Any:
    return value


@_refused.defjvp
def _refuse_tangent(reason: str, primals: Any, tangents: Any) -> Any:
    moved = sum(tangent.sum().astype(primals[0].dtype) for tangent in tangents[1])
    return _refused(reason, *primals), _no_tangent.bind(jnp.broadcast_to(moved, primals[0].shape), reason=reason)
