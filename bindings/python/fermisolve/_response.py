"""How a density matrix responds to a change of its Hamiltonian, to second order. docs/method.md states the rules.

A *change* here has the value 0 and the derivatives of what it is the change of. A Taylor series in such changes thus
has the right first and second derivatives in any framework, and no eigenvector is ever differentiated.

Matrices are in the basis of the states, [systems, k, n, n], and in units of kT.
"""

from typing import Any

from ._smearings import Series, Smeared

_END_OF_TAILS = 40.0  # in kT


def change_of(ops: Any, values: Any) -> Any:
    """The `where` keeps a compiler from fusing the subtraction into a product, which would leave a rounding error."""
    values = ops.module.where(ops.module.isfinite(values), values, 0.0)
    return values - ops.constant(values)


def adjoint(matrices: Any) -> Any:
    return matrices.conj().swapaxes(-1, -2)


def _of_rows(values: Any) -> Any:
    return values[..., :, None]


def _of_columns(values: Any) -> Any:
    return values[..., None, :]


def _of_systems(values: Any) -> Any:
    return values[:, None, None]


class Response:
    """At the levels x = (e - mu) / kT, [systems, k, n], which are constants. The weights need not be."""

    def __init__(self, ops: Any, series: Series | None, x: Any, weights: Any, identity: Any) -> None:
        self.ops, self.x, self.weights, self.identity = ops, x, weights, identity
        self.smeared = Smeared(ops, series, x.reshape(len(x), -1), weights.reshape(len(x), -1) > 0)
        self.tail = self.smeared.tail().reshape(x.shape)
        self.step = ops.module.where(x < 0, ops.module.ones_like(x), 0.0)
        self.slope = -self.smeared.density().reshape(x.shape)
        self.curvature = self.smeared.curvature().reshape(x.shape)
        self.apart = _of_rows(x) - _of_columns(x)
        self.resolution = ops.module.finfo(x.dtype).eps ** 0.25  # where rounding and truncation cost alike
        difference = _of_rows(self.slope) - _of_columns(self.slope)
        alike = abs(difference) <= self.resolution * abs(_of_rows(self.slope) + _of_columns(self.slope))
        mean_curvature = (_of_rows(self.curvature) + _of_columns(self.curvature)) / 2
        self.of_slope = self._quotient(difference, mean_curvature, alike & (abs(self.apart) < self.resolution))

    def _quotient(self, difference: Any, limit: Any, close: Any) -> Any:
        """A divided difference, for which `limit` stands in between close levels."""
        xp = self.ops.module
        return xp.where(close, limit, difference / xp.where(close, 1.0, self.apart))

    def _trace_change(self, slope: Any, of_slope: Any, change: Any) -> Any:
        """Each level's part in the change of a function's trace, from its slope and that one's divided differences."""
        squares = (change * change.conj()).real
        return slope * (change.real * self.identity).sum(-1) + (of_slope * squares).sum(-1) / 2

    def _less(self, change: Any, shift: Any) -> Any:
        return change - _of_systems(shift)[..., None] * self.identity

    def shift_of_mu(self, change: Any, added: Any, *, unlifted: bool = False) -> Any:
        """How far mu moves, in kT, if electrons are `added` too. Two Newton steps are exact to second order.

        With lifted tails an added electron moves it less than it should, which suits all results but mu itself.
        """
        ops, xp = self.ops, self.ops.module
        more_weight = change_of(ops, self.weights)
        for_tails = added - (more_weight * self.step).sum((1, 2))
        if unlifted:
            for_tails = for_tails * xp.exp(xp.clip(self.smeared.lift, None, 1.7 * self.smeared.limit))
        per_electron = -1 / ops.constant(self.weights * self.slope).sum((1, 2))
        shift = xp.zeros_like(per_electron)
        for _ in range(2):
            moved = self._trace_change(self.slope, self.of_slope, self._less(change, shift))
            shift = shift + (for_tails - (self.weights * moved + more_weight * self.tail).sum((1, 2))) * per_electron
        return shift

    def entropy(self, change: Any, shift: Any) -> Any:
        """Its derivatives are right, and its value is not. A level's entropy has the slope x f'."""
        of_slope = _of_rows(self.x) * self.of_slope + _of_columns(self.slope)
        moved = self._trace_change(self.x * self.slope, of_slope, self._less(change, shift))
        return (self.weights * (self.smeared.entropy().reshape(self.x.shape) + moved)).sum((1, 2))

    def density_change(self, change: Any, shift: Any) -> Any:
        """The shift has terms of its own, since in a gap it can be so large that its rounding would hide the rest."""
        xp, slope, curvature = self.ops.module, self.slope, self.curvature
        scale = xp.clip((abs(_of_rows(self.x)) + abs(_of_columns(self.x))) / (2 * _END_OF_TAILS), 1.0, None)
        close = abs(self.apart) < self.resolution * scale
        first = self._quotient(
            (_of_rows(self.step) - _of_columns(self.step)) + (_of_rows(self.tail) - _of_columns(self.tail)),
            (_of_rows(slope) + _of_columns(slope)) / 2
            - self.apart * (_of_rows(curvature) - _of_columns(curvature)) / 12,
            close,
        )
        confluent = self._quotient(
            _of_rows(slope) - first, (2 * _of_rows(curvature) + _of_columns(curvature)) / 6, close
        )
        of_distant, of_close = (first * change) @ change, (confluent * change) @ change
        second = self._quotient(of_distant - adjoint(of_distant), (of_close + adjoint(of_close)) / 2, close)

        shift = _of_systems(shift)
        on_diagonal = shift * (shift * curvature / 2 - slope)
        return (first - shift[..., None] * self.of_slope) * change + second + _of_rows(on_diagonal) * self.identity


def spoil_third_derivatives(ops: Any, change: Any) -> Any:
    """0, with first and second derivatives of 0. Its third are not finite, where a series' would be silently wrong."""
    return ops.module.where(change < 0, -change, change) ** 2.5
