"""Density matrices from Hamiltonians, with derivatives that hold where levels are equal."""

import dataclasses
import math
from typing import Any, Generic, NamedTuple, TypeVar

from ._arguments import default_tolerance, kT_of, require_one_width
from ._arrays import arrays_for, is_single
from ._derivatives import WARM, warmth_of
from ._library import SMEARINGS, number_of, warn
from ._response import Response, adjoint, change_of, spoil_third_derivatives
from ._smearings import SERIES
from .solver import solve

_Array = TypeVar("_Array")
_NEARLY_COLD = 1e-6  # derivatives at kT = 0 are taken at this kT
_BEYOND_ALL_LEVELS = 800.0  # in kT; it stands for the infinite mu of an empty or a full system


@dataclasses.dataclass(frozen=True)
class Density(Generic[_Array]):
    """With H V = S V e and the occupations f. The two matrices have H's shape, and do not include the weights.

    Attributes:
        density: V f V^H. Times the weight, it is the free energy's gradient in H.
        energy_density: V f e V^H. Times the weight, it is minus that gradient in S.
        mu: The Fermi level. This and the rest are as in a `Result`.
    """

    density: _Array
    energy_density: _Array
    mu: _Array
    energy: _Array
    entropy: _Array
    free_energy: _Array
    status: _Array


class _Systems(NamedTuple):
    """The arguments in double precision, with one axis for the systems and one for the k-points."""

    hamiltonian: Any  # [systems, k, n, n], in an orthonormal basis and 0 in the padding
    to_orbitals: Any  # that basis in the given one, or None
    present: Any  # [systems, 1, n]: as many first entries are true as the system has orbitals
    padding: Any  # [systems, 1, n, n]: 1 on the diagonal of each absent orbital
    weights: Any  # [systems, k, n], of the levels
    electrons: Any
    kT: Any


def _for_each_system(arrays: Any, name: str, values: Any, shape: tuple[int, ...], last: tuple[int, ...] = ()) -> Any:
    values = arrays.convert(values, "bool" if name == "mask" else "float64")
    try:
        spread = arrays.module.broadcast_to(values, (*shape, *last))
    except (ValueError, RuntimeError):
        raise ValueError(f"{name} has shape {tuple(values.shape)}, and H asks for {(*shape, *last)}") from None
    return spread.reshape(-1, *last)


def _hermitian_part(arrays: Any, name: str, matrices: Any, kept: Any) -> Any:
    matrices = arrays.module.where(kept, matrices, 0.0)
    part = (matrices + adjoint(matrices)) / 2
    if arrays.has_values(matrices) and abs(matrices - part).max() > 0.01 * abs(part).max() + 1e-4:
        warn(f"{name} is far from Hermitian, and only its Hermitian part is used; give both of its triangles")
    return part


def _arrange(arrays: Any, H: Any, overlap: Any, weights: Any, mask: Any, electrons: Any, kT: Any) -> Any:
    """Returns the systems, and their shape as it was given."""
    xp, n = arrays.module, H.shape[-1]
    weights = arrays.convert(1.0 if weights is None else weights, "float64")
    if H.ndim < (3 if weights.ndim else 2) or H.shape[-2] != n or 0 in H.shape:
        raise ValueError(f"H has shape {tuple(H.shape)}, and must be [..., n, n], or [..., k, n, n] with weights [k]")
    shape, k = (tuple(H.shape[:-3]), H.shape[-3]) if weights.ndim else (tuple(H.shape[:-2]), 1)
    mask = _for_each_system(arrays, "mask", True if mask is None else mask, shape, (n,))[:, None]
    kept = mask[..., :, None] & mask[..., None, :]
    padding = xp.where(kept, 0.0, arrays.identity(n))
    hamiltonian, to_orbitals = _hermitian_part(arrays, "H", H.reshape(-1, k, n, n), kept), None
    if overlap is not None:
        overlap = _hermitian_part(arrays, "overlap", xp.broadcast_to(overlap, H.shape).reshape(-1, k, n, n), kept)
        to_orbitals = adjoint(xp.linalg.inv(xp.linalg.cholesky(overlap + padding)))
        hamiltonian = adjoint(to_orbitals) @ hamiltonian @ to_orbitals
    present = arrays.identity(n).sum(0).cumsum(0) <= mask.sum(-1)[..., None]
    systems = _Systems(
        hamiltonian=hamiltonian,
        to_orbitals=to_orbitals,
        present=present,
        padding=padding,
        weights=xp.where(present, _for_each_system(arrays, "weights", weights, shape, (k,))[..., None], 0.0),
        electrons=_for_each_system(arrays, "electrons", electrons, shape),
        kT=_for_each_system(arrays, "kT", kT, shape),
    )
    return systems, shape


def _diagonalize(arrays: Any, systems: _Systems) -> tuple[Any, Any]:
    """The padding's levels lie above all others, and its states are 0. A matrix that is not finite has NaN levels."""
    xp, matrices = arrays.module, arrays.constant(systems.hamiltonian)
    is_finite = xp.isfinite(matrices).all(-1).all(-1)[..., None]
    matrices = xp.where(is_finite[..., None], matrices, 0.0)
    above_all = 2 * xp.amax(abs(matrices).sum(-1), -1)[..., None, None] + 1
    levels, states = xp.linalg.eigh(matrices + above_all * systems.padding)
    return xp.where(is_finite, levels, arrays.convert(math.nan, "float64")), xp.where(
        systems.present[..., None, :], states, 0.0
    )


def _fill(arrays: Any, systems: _Systems, levels: Any, kT: Any, options: dict[str, Any]) -> Any:
    weights = arrays.constant(systems.weights).reshape(len(levels), -1)
    electrons = arrays.constant(systems.electrons)
    return solve(levels.reshape(len(levels), -1), electrons, kT=kT, weights=weights, occupations=True, **options)


def _changes(arrays: Any, systems: _Systems, levels: Any, states: Any, mu: Any, kT: Any, smearing: int) -> Any:
    """The changes of the density in the basis of the states, of mu and of the entropy. `mu` and `kT` are constants."""
    ops, xp, identity = arrays.operations(), arrays.module, arrays.identity(levels.shape[-1])
    reach = xp.amax(abs(levels), (1, 2)) + _BEYOND_ALL_LEVELS * kT
    x = (levels - xp.where(xp.isinf(mu), xp.sign(mu) * reach, mu)[:, None, None]) / kT[:, None, None]
    x = xp.where(xp.isfinite(x), x, 0.0)  # a refused system must not spoil the gradient of what the others share
    response = Response(ops, SERIES[smearing, 1], x, systems.weights, identity)

    warming = change_of(ops, systems.kT)
    in_states = adjoint(states) @ change_of(ops, systems.hamiltonian) @ states
    change = (in_states - (x * warming[:, None, None])[..., None] * identity) / (kT + warming)[:, None, None, None]
    added = change_of(ops, systems.electrons)
    shift = response.shift_of_mu(change, added)
    spoiled = spoil_third_derivatives(
        ops, change.real.sum((1, 2, 3)) + added + change_of(ops, systems.weights).sum((1, 2))
    )
    return (
        response.density_change(change, shift) + spoiled[:, None, None, None],
        response.shift_of_mu(change, added, unlifted=True) * (kT + warming) + spoiled,
        change_of(ops, response.entropy(change, shift)) + spoiled,
    )


def density(
    H: Any,
    electrons: Any,
    *,
    kT: Any = None,
    temperature: Any = None,
    overlap: Any = None,
    weights: Any = None,
    mask: Any = None,
    smearing: str = "fermi-dirac",
    unit: str = "eV",
) -> Density[Any]:
    """Fills the states of real or complex Hermitian matrices with `electrons` at kT.

    H is [..., n, n], or [..., k, n, n] with `weights` of shape [k]. As in `solve`, a level holds one electron unless it
    has a weight: without spin, give `weights=2`, or k-point weights that sum to 2. `overlap` broadcasts against H.
    `mask`, [..., n], is false for orbitals that only pad a matrix. The smearing is Fermi-Dirac or Gaussian.

    Results have H's kind and precision. With PyTorch and JAX they are differentiable twice in every number, also where
    levels are equal and in a gap.
    """
    number = number_of("smearing", smearing, SMEARINGS)
    if SMEARINGS[number] not in ("fermi-dirac", "gaussian"):
        raise ValueError(f"density takes the smearing fermi-dirac or gaussian, and not {smearing}")
    arrays = arrays_for(H, overlap, electrons, kT, temperature, weights)
    require_one_width(kT, temperature)
    xp, kT = arrays.module, kT_of(arrays, kT, temperature, unit)
    is_complex = any(arrays.is_complex(matrices) for matrices in (H, overlap) if matrices is not None)
    real, of_complex = ("float32", "complex64") if is_single(getattr(H, "real", H)) else ("float64", "complex128")
    H, overlap = (
        own if own is None else arrays.convert(own, "complex128" if is_complex else "float64") for own in (H, overlap)
    )
    systems, shape = _arrange(arrays, H, overlap, weights, mask, electrons, kT)

    options = {"smearing": smearing, "unit": unit, "closed_shell_tolerance": default_tolerance(is_single(weights))}
    levels, states = _diagonalize(arrays, systems)
    filled = _fill(arrays, systems, levels, arrays.constant(systems.kT), options)
    mu, entropy = arrays.constant(filled.mu), arrays.constant(filled.entropy)
    occupations = arrays.constant(filled.occupations).reshape(levels.shape)
    scaled_states = states * occupations[..., None, :]
    if arrays.may_be_differentiated(systems.hamiltonian, systems.weights, systems.electrons, systems.kT):
        warm_kT = arrays.constant(xp.where(systems.kT > 0, systems.kT, _NEARLY_COLD))
        warm_mu = mu if warmth_of(kT) == WARM else arrays.constant(_fill(arrays, systems, levels, warm_kT, options).mu)
        changes = _changes(arrays, systems, levels, states, warm_mu, warm_kT, number)
        scaled_states, mu, entropy = scaled_states + states @ changes[0], mu + changes[1], entropy + changes[2]

    matrix = scaled_states @ adjoint(states)
    product = matrix @ systems.hamiltonian
    energy = ((product.real * arrays.identity(H.shape[-1])).sum((2, 3)) * systems.weights[..., 0]).sum(1)
    matrices = [matrix, (product + adjoint(product)) / 2]
    if systems.to_orbitals is not None:
        matrices = [systems.to_orbitals @ own @ adjoint(systems.to_orbitals) for own in matrices]
    matrices = [arrays.convert(own, of_complex if is_complex else real).reshape(H.shape) for own in matrices]
    numbers = [arrays.convert(own, real).reshape(shape) for own in (mu, energy, entropy, energy - systems.kT * entropy)]
    return Density(
        density=matrices[0],
        energy_density=matrices[1],
        mu=numbers[0],
        energy=numbers[1],
        entropy=numbers[2],
        free_energy=numbers[3],
        status=filled.status.reshape(shape),
    )
