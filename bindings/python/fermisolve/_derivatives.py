"""The derivatives of each result, written once for PyTorch and JAX. docs/method.md states them.

They are made of the framework's own operations and of mu, which has such a rule itself. So the framework can
differentiate them again. A *cotangent* on a quantity is the derivative of the loss with respect to it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ._library import SMEARINGS
from ._smearings import FARTHEST, GAUSSIAN, SERIES, Smeared
from ._sweeps import Batch

_ROOT, _MINIMUM, _GAUSSIAN = range(3)  # fermisolve_condition

# The result that the rules take for mu. It is mu, but moves with the count as it would if the lifted tails were real.
LIFTED_MU = "lifted_mu"

# What is known of kT before the arrays' values are.
COLD, WARM, UNKNOWN = range(3)

EDGES = ("vbm", "cbm", "gap")
_ENERGIES = ("energy", "free_energy")
NO_DERIVATIVES = "the tetrahedron methods have no derivatives"
NO_DERIVATIVE_AT_ZERO = "at kT = 0 only the energies and the band edges have derivatives, with kT as a plain number"


class Rule(NamedTuple):
    result: str
    smearing: int
    order: int
    mu_given: bool
    warmth: int

    def refusal(self) -> str:
        """Why the result has no derivative, or ""."""
        if SMEARINGS[self.smearing].startswith("tetrahedra"):
            return NO_DERIVATIVES
        if self.warmth == COLD and self.result not in EDGES and (self.mu_given or self.result not in _ENERGIES):
            return NO_DERIVATIVE_AT_ZERO
        return "heat_capacity has no derivative" if self.result == "heat_capacity" else ""

    def must_check_kT(self) -> bool:
        return self.warmth == UNKNOWN and self.result not in EDGES


def warmth_of(kT: Any) -> int:
    if not isinstance(kT, float):
        return UNKNOWN
    return COLD if kT == 0 else WARM


class Point(NamedTuple):
    """Where derivatives are taken. The first six are the variables."""

    levels: Any  # [*shape, length]; or if ragged, [..., all levels]
    weights: Any
    count: Any  # [*shape]: electrons + excess, or with a given mu the electrons
    kT: Any
    mu: Any
    electrons: Any  # apart from the count, as they set the filling from which n and p count
    condition: Any
    vbm: Any  # None without the properties
    cbm: Any
    system_of: Any  # each level's, if ragged; else None


VARIABLES = Point._fields[:6]


def point_of(arrays: Any, batch: Batch, mu_given: bool, results: Mapping[str, Any]) -> Point:
    spread, shape = arrays.module.broadcast_to, tuple(results["mu"].shape)
    full = (*(shape if batch.offsets is None else shape[:-1]), batch.levels.shape[-1])
    electrons, excess, kT, _, mu = (arrays.convert(number, "float64") for number in batch.numbers)
    return Point(
        levels=spread(arrays.convert(batch.levels, "float64"), full),
        weights=spread(arrays.convert(batch.weights, "float64"), full),
        count=spread(electrons if mu_given else electrons + excess, shape),
        kT=spread(kT, shape),
        mu=spread(mu, shape) if mu_given else results["mu"],
        electrons=spread(electrons, shape),
        condition=results["condition"],
        vbm=results.get("vbm"),
        cbm=results.get("cbm"),
        system_of=None if batch.offsets is None else arrays.systems_of(batch.offsets),
    )


class Cotangents(dict[str, Any]):
    """By name. One that is missing is 0."""

    def add(self, name: str, term: Any) -> None:
        self[name] = self[name] + term if name in self else term


def _cold_filling(ops: Any, point: Point, at: Any, count: Any) -> tuple[Any, Any]:
    """The occupations at kT = 0 around a Fermi level; and each level's share in an electron that is added there."""
    xp, counted = ops.module, point.weights > 0
    below = point.levels < ops.each(at)
    on_top = counted & (point.levels == ops.each(at))
    room = ops.total(xp.where(on_top, point.weights, 0.0))
    share = xp.where(on_top, ops.each(1 / xp.where(room > 0, room, 1.0)), 0.0)
    left = count - ops.total(xp.where(below, point.weights, 0.0))
    return xp.where(below, 1.0, share * ops.each(left)), share


def _pull_back_edges(ops: Any, result: str, point: Point, cotangent: Any) -> Cotangents:
    """Equal levels at a band edge share its derivative by weight."""
    found = Cotangents()
    signs = {"vbm": -1, "cbm": 1} if result == "gap" else {result: 1}
    for edge, sign in signs.items():
        _, share = _cold_filling(ops, point, getattr(point, edge), point.electrons)
        found.add("levels", ops.each(sign * cotangent) * ops.constant(share * point.weights))
    return found


def _pull_back_cold_energy(ops: Any, point: Point, energies: Any, cotangent: Any) -> Cotangents:
    filling, _ = _cold_filling(ops, point, point.mu, point.count)
    on_filled = ops.each(cotangent) * filling
    weights = on_filled * (energies - ops.each(point.mu))
    return Cotangents(levels=on_filled * point.weights, weights=weights, count=cotangent * point.mu)


class _Warm:
    """The way back from one result at kT > 0, through the cotangents on three quantities in between.

    Those are each level's `occupation`; their weighted `total`, which at a root is the count itself; and each level's
    `distance` from mu.
    """

    def __init__(self, ops: Any, rule: Rule, point: Point, energies: Any, wanted: tuple[str, ...]) -> None:
        self.ops, self.rule, self.point, self.energies, self.wanted = ops, rule, point, energies, wanted
        self.x = ops.module.clip((energies - ops.each(point.mu)) * ops.each(1 / point.kT), -FARTHEST, FARTHEST)
        counted = None if rule.mu_given else point.weights > 0
        self.smeared = Smeared(ops, SERIES[rule.smearing, rule.order], self.x, counted)
        self.is_monotone = self.smeared.series in (None, GAUSSIAN)
        self.on = Cotangents()

    def _start_from_energy(self, cotangent: Any) -> None:
        ops, point, smeared, on, result = self.ops, self.point, self.smeared, self.on, self.rule.result
        filled = ops.each(cotangent) * smeared.occupation()
        on["levels"] = filled * point.weights
        if "weights" in self.wanted:
            on["weights"] = filled * (
                self.energies - ops.each(point.mu) if result == "grand_potential" else self.energies
            )
        if result == "grand_potential":
            on["mu"] = -ops.total(on["levels"])
        else:
            on["total"] = cotangent * point.mu
        if result == "energy":
            on["occupation"] = ops.each(cotangent * point.kT) * point.weights * self.x
            return
        if "weights" in self.wanted:
            on.add("weights", -ops.each(cotangent * point.kT) * smeared.entropy())
        if "kT" in self.wanted:
            on["kT"] = -cotangent * ops.total(point.weights * smeared.entropy())

    def _start_from_carriers(self, cotangent: Any) -> None:
        """n is sum(w (1 - f0) f) and p is sum(w f0 (1 - f)), where f0 is the electrons' filling at kT = 0."""
        ops, point, smeared, on = self.ops, self.point, self.smeared, self.on
        own = ops.each(cotangent)
        cold, share = _cold_filling(ops, point, (point.vbm + point.cbm) / 2, point.electrons)
        if self.rule.result == "n":
            on["occupation"] = own * point.weights * (1 - cold)
            on["weights"] = own * (1 - cold) * smeared.occupation()
            on_cold = -own * point.weights * smeared.occupation()
        else:
            on["occupation"] = -own * point.weights * cold
            on["weights"] = own * cold * smeared.vacancy()
            on_cold = own * point.weights * smeared.vacancy()
        on["electrons"] = ops.total(on_cold * share)
        on.add("weights", -ops.each(on["electrons"]) * cold)

    def start(self, cotangent: Any) -> None:
        """What the result does at fixed occupations, and its cotangent on those."""
        ops, point, smeared, on, result = self.ops, self.point, self.smeared, self.on, self.rule.result
        if result in (*_ENERGIES, "grand_potential"):
            self._start_from_energy(cotangent)
        elif result in ("n", "p"):
            self._start_from_carriers(cotangent)
        elif result == "entropy":
            on["occupation"] = ops.each(cotangent) * point.weights * self.x
            on["weights"] = ops.each(cotangent) * smeared.entropy()
        elif result == "dn_dmu":
            on["weights"] = ops.each(cotangent / point.kT) * smeared.density()
            on["distance"] = -ops.each(cotangent / point.kT**2) * point.weights * smeared.curvature()
            on["kT"] = -ops.total(on["weights"] * point.weights) / point.kT * self._unlift()
        elif result == "occupations":
            on["occupation"] = cotangent
        elif result in ("electrons", "excess", "residual"):
            on["total"] = cotangent
            on["weights"] = ops.each(cotangent) * smeared.occupation()
            if result != "electrons":
                on["count"] = -cotangent
        else:
            on["mu"] = cotangent

    def _unlift(self) -> Any:
        """The factor that makes lifted tails real again, for the results that consist of tails alone."""
        is_of_tails = self.rule.result in ("n", "p", "dn_dmu") and not self.rule.mu_given
        return self.ops.module.exp(-self.smeared.lift) if is_of_tails else self.ops.module.ones_like(self.point.kT)

    def pass_total(self) -> None:
        ops, point, on = self.ops, self.point, self.on
        total = on.pop("total")
        if self.rule.mu_given:
            on.add("occupation", ops.each(total) * point.weights)
            return
        if not self.is_monotone:
            on.add("occupation", ops.each(ops.module.where(point.condition == _ROOT, 0.0, total)) * point.weights)
            total = ops.module.where(point.condition == _ROOT, total, 0.0)
        on.add("count", total)
        if "weights" in self.wanted:
            on.add("weights", -ops.each(total) * self.smeared.occupation())

    def pass_mu(self) -> None:
        """mu keeps sum(w term(x)) fixed."""
        ops, point, smeared, x, xp = self.ops, self.point, self.smeared, self.x, self.ops.module
        term, slope, lift = smeared.occupation(), smeared.density(), smeared.lift
        minimum = point.condition == _MINIMUM
        if not self.is_monotone:
            gaussian = Smeared(ops, GAUSSIAN, x, point.weights > 0)
            flat, accepted = ops.each(minimum), ops.each(point.condition == _GAUSSIAN)
            term = xp.where(accepted, gaussian.occupation(), xp.where(flat, slope, term))
            slope = xp.where(accepted, gaussian.density(), xp.where(flat, smeared.curvature(), slope))
            lift = xp.where(point.condition == _GAUSSIAN, gaussian.lift, lift)
        ratio = self.on.pop("mu") * (1 / ops.total(point.weights * slope))  # JAX's rule for a quotient gives 0 * inf
        gain = xp.exp(xp.clip(lift if self.rule.result == "mu" else lift - smeared.lift, None, 1.7 * smeared.limit))
        on_sum = ratio * point.kT
        self.on.add("distance", ops.each(ratio) * point.weights * slope)
        self.on.add("count", xp.where(minimum, 0.0, on_sum * gain))
        if "weights" in self.wanted:  # an empty level's term is lifted already
            self.on.add(
                "weights", -ops.each(on_sum) * term * xp.where((x > 0) & (point.weights > 0), 1.0, ops.each(gain))
            )

    def pull_back(self, cotangent: Any) -> Cotangents:
        ops, on = self.ops, self.on
        self.start(cotangent)
        if "total" in on:
            self.pass_total()
        if "occupation" in on:
            on.add("distance", -on.pop("occupation") * self.smeared.density() * ops.each(1 / self.point.kT))
        if "distance" in on:
            on.add("mu", -ops.total(on["distance"]))
        if "mu" in on and not self.rule.mu_given:
            self.pass_mu()
        if "distance" in on:
            distance = on.pop("distance") * ops.each(self._unlift())
            on.add("levels", distance)
            if "kT" in self.wanted:
                on.add("kT", -ops.total(distance * self.x))
        return on


def pull_back(ops: Any, rule: Rule, point: Point, cotangent: Any, wanted: tuple[str, ...]) -> Cotangents:
    """From a result's cotangent to those of the wanted variables."""
    energies = ops.module.where(ops.module.isfinite(point.levels), point.levels, 0.0)  # padding may be anything
    if rule.mu_given and rule.result in ("mu", LIFTED_MU, "residual"):
        found = Cotangents() if rule.result == "residual" else Cotangents(mu=cotangent)
    elif rule.result in EDGES:
        found = _pull_back_edges(ops, rule.result, point, cotangent)
    elif rule.warmth == COLD:
        found = _pull_back_cold_energy(ops, point, energies, cotangent)
    else:
        found = _Warm(ops, rule, point, energies, wanted).pull_back(cotangent)
    return Cotangents({name: found[name] for name in wanted if name in found})
