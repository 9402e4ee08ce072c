"""Density matrices, and their derivatives where levels are equal."""

import functools

import fermisolve
import numpy as np
import pytest
import scipy.linalg
from frameworks import Torch

FIELDS = ("density", "energy_density", "mu", "energy", "entropy", "free_energy")


def ring(sites, phase=1):
    forward = -phase * np.roll(np.eye(sites), 1, 1)
    return forward + forward.conj().T


def cubic_cell(side):
    return functools.reduce(lambda a, b: np.kron(a, np.eye(len(b))) + np.kron(np.eye(len(a)), b), [ring(side)] * 3)


def hermitian(rng, *shape, is_complex=False):
    matrices = rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)
    return (matrices + matrices.conj().swapaxes(-1, -2)) / 2


@pytest.mark.parametrize("is_complex", [False, True])
def test_padded_batches_with_k_points_and_an_overlap_against_scipy(is_complex):
    rng, weights = np.random.default_rng(70), np.array([0.5, 1.5])
    H = hermitian(rng, 3, 2, 5, 5, is_complex=is_complex)
    S = np.eye(5) + 0.1 * hermitian(rng, 3, 2, 5, 5, is_complex=is_complex)
    mask = np.array([[1, 1, 1, 1, 1], [0, 1, 1, 0, 1], [1, 1, 0, 0, 0]], bool)
    H[1, :, 0] = np.nan
    got = fermisolve.density(H, [3, 2.5, 1], kT=0.2, overlap=S, weights=weights, mask=mask)
    for system, electrons in enumerate([3, 2.5, 1]):
        own = np.ix_(mask[system], mask[system])
        levels, states = zip(*(scipy.linalg.eigh(H[system, k][own], S[system, k][own]) for k in range(2)), strict=True)
        right = fermisolve.solve([levels], electrons, kT=0.2, weights=weights[:, None], occupations=True)
        for name in FIELDS[2:]:
            assert getattr(got, name)[system] == pytest.approx(getattr(right, name)[0], abs=1e-12)
        for k, filled in enumerate(right.occupations[0]):
            for matrix, values in (got.density, filled), (got.energy_density, filled * levels[k]):
                wanted = np.zeros((5, 5), H.dtype)
                wanted[own] = states[k] * values @ states[k].conj().T
                np.testing.assert_allclose(matrix[system, k], wanted, atol=1e-12)


def test_bad_arguments():
    assert fermisolve.density(ring(4, 1j).astype("c8"), 2, temperature=300).density.dtype == "c8"
    with pytest.warns(fermisolve.FermisolveWarning, match="both of its triangles"):
        fermisolve.density(np.tril(ring(4)), 2, kT=0.1)
    with pytest.warns(fermisolve.FermisolveWarning, match="bad_level"):
        assert list(fermisolve.density([ring(4), ring(4) * np.nan], 2, kT=0.1).status) == [0, 17]
    for H, options, cause in (
        (np.zeros((3, 4)), {}, "must be"),
        (ring(4), {"weights": [1, 1]}, "must be"),
        (ring(4), {"mask": [True] * 3}, "mask has shape"),
        (ring(4), {"smearing": "cold"}, "fermi-dirac or gaussian"),
        (ring(4), {"overlap": -np.eye(4)}, "positive definite"),
    ):
        with pytest.raises((ValueError, np.linalg.LinAlgError), match=cause):
            fermisolve.density(H, 2, kT=0.1, **options)


def test_the_stiffness_of_one_bond_in_a_half_filled_ring(frame):
    """The two levels at 0 give -1 / (4 kT), and the lowest one -1 / 2."""
    bond = np.zeros((4, 4))
    bond[0, 1] = bond[1, 0] = 1

    def free_energy(t):
        return fermisolve.density(frame.array(ring(4)) + t * frame.array(bond), 4, kT=0.1, weights=2).free_energy

    assert frame.numpy(frame.hessian(free_energy)(frame.array(0))) == pytest.approx(-3, abs=1e-7)


@pytest.mark.parametrize(
    ("H", "electrons", "kT", "smearing"),
    [
        pytest.param(ring(4), 4, 0.1, "fermi-dirac", id="ring, metal"),
        pytest.param(ring(6), 6, 0.02, "gaussian", id="ring, insulator"),
        pytest.param(ring(6), 6, 0.0, "fermi-dirac", id="ring, cold"),
        pytest.param(cubic_cell(3), 20, 0.3, "gaussian", id="cubic, metal"),
        pytest.param(cubic_cell(3), 14, 0.01, "fermi-dirac", id="cubic, insulator"),
    ],
)
def test_equal_levels_against_differences(frame, H, electrons, kT, smearing):
    rng = np.random.default_rng(71)
    moves, probe = (
        frame.array(hermitian(rng, 3, *H.shape) * (0.02 if 0 < kT < 0.1 else 1)),
        frame.array(hermitian(rng, *H.shape)),
    )

    def solved(amounts):
        got = fermisolve.density(
            frame.array(H) + (amounts[:, None, None] * moves).sum(0), electrons, kT=kT, weights=2, smearing=smearing
        )
        warm = (got.mu, got.entropy) if kT else ()
        return (got.density * probe).sum(), (got.energy_density * probe).sum(), got.energy, got.free_energy, *warm

    frame.check(solved, [np.zeros(3)])


def test_every_argument_against_differences(frame):
    H = np.array([[ring(4), ring(4, np.exp(0.25j * np.pi))]] * 2)
    mask = frame.array([[1, 1, 1, 1], [1, 0, 1, 1]], bool)

    def solved(real, imaginary, overlap, weights, electrons, kT):
        got = fermisolve.density(real + 1j * imaginary, electrons, kT=kT, overlap=overlap, weights=weights, mask=mask)
        return got.density.real[:, 1, 0], got.energy_density.imag[:, 1, 0], *(getattr(got, name) for name in FIELDS[2:])

    frame.check(solved, [H.real, H.imag, np.eye(4) - 0.1 * ring(4), [0.8, 1.2], [4, 2.5], [0.2, 0.3]])


@pytest.mark.filterwarnings("ignore::fermisolve.FermisolveWarning")
def test_forces_in_a_deep_gap_and_in_a_full_shell(frame):
    H, electrons = frame.array([ring(6), ring(6)], "f4"), frame.array([3, 6])
    got = fermisolve.density(H, electrons, kT=1e-4)
    assert got.density.dtype == got.free_energy.dtype == H.dtype
    forces = frame.gradient(lambda own: fermisolve.density(own, electrons, kT=1e-4).free_energy.sum(), H)
    np.testing.assert_allclose(forces, frame.numpy(got.density), atol=1e-6)
    count = frame.gradient(lambda own: fermisolve.density(H[0], own, kT=1e-4).density.diagonal().sum(), electrons[0])
    assert count == pytest.approx(1)


def test_a_third_derivative_is_not_silently_wrong():
    frame = Torch("cpu")
    third = frame.jacobian(frame.hessian(lambda t: fermisolve.density(t * frame.array(ring(4)), 2, kT=0.5).energy))
    assert not np.isfinite(frame.numpy(third(frame.array(1))))
