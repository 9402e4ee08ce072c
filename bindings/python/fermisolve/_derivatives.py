"""The derivatives of each result, written once for PyTorch and JAX. docs/method.md states them.

They are made of the framework's own operations and of mu, which has such a rule itself. So the framework can
differentiate them again.
"""

from typing import Any, NamedTuple

from ._call import DIAGNOSES, Request
from ._library import SMEARINGS
from ._smearings import FARTHEST, GAUSSIAN, SERIES, Smeared
from ._sweeps import Batch
from .results import PROPERTIES

_ROOT, _MINIMUM, _GAUSSIAN = range(3)  # fermisolve_condition

# The result that the rules take for mu. It is mu, but moves with the count as it would if the lifted tails were real.
LIFTED_MU = "lifted mu"


class Rule(NamedTuple):
    result: str
    smearing: int
    order: int
    mu_given: bool
    kT_known: bool  # to be above 0


class Point(NamedTuple):
    """Where derivatives are taken. The first five are the variables."""

    levels: Any  # [*shape, length]; or if ragged, [..., all levels]
    weights: Any
    count: Any  # [*shape]
    kT: Any
    mu: Any
    condition: Any
    system_of: Any  # each level's, if ragged; else None


VARIABLES = 5
NO_DERIVATIVE_AT_ZERO = "at kT = 0 the results have no derivatives"


def refusal(request: Request, batch: Batch, result: str) -> str:
    """Why a result has no derivative, or ""."""
    if SMEARINGS[request.smearing].startswith("tetrahedra"):
        return "the tetrahedron methods have no derivatives"
    if isinstance(batch.numbers[2], float) and batch.numbers[2] == 0:
        return NO_DERIVATIVE_AT_ZERO
    return f"{result} has no derivative" if result in PROPERTIES else ""


def with_derivatives(arrays: Any, request: Request, batch: Batch, results: dict[str, Any]) -> dict[str, Any]:
    """Ties the library's results to the arrays that they came from."""
    spread, shape = arrays.module.broadcast_to, tuple(results["mu"].shape)
    full = (*(shape if batch.offsets is None else shape[:-1]), batch.levels.shape[-1])
    electrons, excess, kT, _, mu = (arrays.convert(number, "float64") for number in batch.numbers)
    point = Point(
        spread(batch.levels, full),
        spread(arrays.convert(batch.weights, "float64"), full),
        spread(electrons if request.mu_given else electrons + excess, shape),
        spread(kT, shape),
        spread(mu, shape) if request.mu_given else results["mu"] * 1,  # torch.compile takes no tensor twice
        results.pop("condition"),
        None if batch.offsets is None else arrays.systems_of(batch.offsets),
    )
    for name in list(results):
        if name in DIAGNOSES or results[name] is None:
            continue
        reason = refusal(request, batch, name)
        rule = Rule(name, request.smearing, request.order, request.mu_given, isinstance(batch.numbers[2], float))
        results[name] = (
            arrays.refuse(reason, results[name], point) if reason else arrays.tie(rule, results[name], point)
        )
    return results


def _add(total: Any, term: Any) -> Any:
    return term if total is None else total + term


def _shift_mu(ops: Any, rule: Rule, point: Point, x: Any, smeared: Smeared, pull: Any) -> tuple[Any, Any, Any]:
    """mu keeps sum(w term(x)) fixed. For a cotangent on mu, returns those on the levels, the weights and the
    count."""
    xp, lift, unlifted = ops.module, smeared.lift, rule.result == "mu"
    term, slope, minimum = smeared.occupation(), smeared.density(), point.condition == _MINIMUM
    if smeared.series not in (None, GAUSSIAN):
        gaussian = Smeared(ops, GAUSSIAN, x, point.weights > 0)
        flat, accepted = ops.each(minimum), ops.each(point.condition == _GAUSSIAN)
        term = xp.where(accepted, gaussian.occupation(), xp.where(flat, slope, term))
        slope = xp.where(accepted, gaussian.density(), xp.where(flat, smeared.curvature(), slope))
        lift = xp.where(point.condition == _GAUSSIAN, gaussian.lift, lift)
    ratio = pull * (1 / ops.total(point.weights * slope))  # JAX's derivative of a quotient would give 0 * inf
    gain = xp.exp(xp.clip(lift if unlifted else lift - smeared.lift, None, 1.7 * smeared.limit))
    on_sum = ratio * point.kT
    term = term * xp.where((x > 0) & (point.weights > 0), 1.0, ops.each(gain))  # an empty level's is lifted already
    return ops.each(ratio) * point.weights * slope, -ops.each(on_sum) * term, xp.where(minimum, 0.0, on_sum * gain)


def pull_back(ops: Any, rule: Rule, point: Point, cotangent: Any, wanted: tuple[bool, ...]) -> list[Any]:
    """The cotangents of the variables, or None for those that are not wanted or are 0."""
    xp, each, total, result = ops.module, ops.each, ops.total, rule.result
    if rule.mu_given and result in ("mu", "residual"):
        return [None, None, None, None, cotangent if result == "mu" and wanted[4] else None]
    w, kT, mu = point.weights, point.kT, point.mu
    e = xp.where(xp.isfinite(point.levels), point.levels, 0.0)  # padding
    x = xp.clip((e - each(mu)) * each(1 / kT), -FARTHEST, FARTHEST)
    smeared = Smeared(ops, SERIES[rule.smearing, rule.order], x, None if rule.mu_given else w > 0)
    own = cotangent if result == "occupations" else each(cotangent)
    levels = weights = count = heat = on_f = on_mu = on_total = None

    # What each result does at fixed occupations, and its cotangent on those. The part of that which is the same for all
    # levels goes on their total, which at a root is the count itself.
    if result in ("energy", "free_energy", "grand_potential"):
        levels = own * w * smeared.occupation()
        weights = (
            own * smeared.occupation() * (e - each(mu) if result == "grand_potential" else e) if wanted[1] else None
        )
        on_total = None if result == "grand_potential" else cotangent * mu
    if result in ("free_energy", "grand_potential"):
        weights = weights - own * each(kT) * smeared.entropy() if wanted[1] else None
        heat = -cotangent * total(w * smeared.entropy()) if wanted[3] else None
    if result == "energy":
        on_f = own * each(kT) * w * x
    elif result == "entropy":
        on_f, weights = own * w * x, own * smeared.entropy() if wanted[1] else None
    elif result == "occupations":
        on_f = own
    elif result == "grand_potential":
        on_mu = -cotangent * total(w * smeared.occupation())
    elif result in ("electrons", "excess", "residual"):
        on_total, weights = cotangent, own * smeared.occupation() if wanted[1] else None
        count = None if result == "electrons" else -cotangent
    elif result in ("mu", LIFTED_MU):
        on_mu = cotangent

    if on_total is not None and rule.mu_given:
        on_f = _add(on_f, each(on_total) * w)
    elif on_total is not None:
        if smeared.series not in (None, GAUSSIAN):
            on_f = _add(on_f, each(xp.where(point.condition == _ROOT, 0.0, on_total)) * w)
            on_total = xp.where(point.condition == _ROOT, on_total, 0.0)
        count = _add(count, on_total)
        weights = _add(weights, -each(on_total) * smeared.occupation()) if wanted[1] else None

    moved = None  # the cotangent on each level's distance from mu
    if on_f is not None:
        moved = -on_f * smeared.density() * each(1 / kT)
        on_mu = _add(on_mu, -total(moved))
    if on_mu is not None and not rule.mu_given:
        shares, on_weights, on_count = _shift_mu(ops, rule, point, x, smeared, on_mu)
        moved, count, on_mu = _add(moved, shares), _add(count, on_count), None
        weights = _add(weights, on_weights) if wanted[1] else None
    if moved is not None:
        levels = _add(levels, moved)
        heat = _add(heat, -total(moved * x)) if wanted[3] else None
    return [
        part if needed else None for part, needed in zip((levels, weights, count, heat, on_mu), wanted, strict=True)
    ]
