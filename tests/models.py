"""Small Hamiltonians, NumPy's answers for them, and Wannier90's files of them."""

import itertools
from typing import NamedTuple

import fermisolve
import numpy as np
from support import BOLTZMANN

CHARGE = 1.602176634e-19
HBAR = 6.62607015e-34 / (2 * np.pi)


class Model(NamedTuple):
    lattice: np.ndarray
    vectors: np.ndarray
    matrices: np.ndarray

    def made(self, **options):
        return fermisolve.hamiltonian(*self, **options)

    def at(self, kpoints, factors=1):
        return np.tensordot(factors * np.exp(2j * np.pi * np.asarray(kpoints) @ self.vectors.T), self.matrices, 1)

    def levels(self, kpoints):
        return np.linalg.eigvalsh(self.at(kpoints))

    def states(self, kpoints):
        """The levels, and their products [k, band, 3, 3] over equal levels."""
        levels, states = np.linalg.eigh(self.at(kpoints))
        gradient = np.stack([self.at(kpoints, 1j * along) for along in (self.vectors @ self.lattice).T], 1)
        between = states.conj().swapaxes(1, 2)[:, None] @ gradient @ states[:, None]
        equal = abs(levels[:, :, None] - levels[:, None]) <= 1e-4
        return levels, np.einsum("kab,kiab,kjba->kaij", equal, between, between).real

    def volume(self):
        return abs(np.linalg.det(self.lattice))


def kpoints_of(mesh):
    return np.indices(mesh).reshape(3, -1).T / mesh


def of_hoppings(lattice, size, hoppings):
    """Each (R, i, j, amplitude) gets its Hermitian partner, unless it is an energy on a site."""
    matrices = {}
    for vector, i, j, amplitude in hoppings:
        matrices.setdefault(tuple(vector), np.zeros((size, size), complex))[i, j] += amplitude
        if any(vector) or i != j:
            partner = tuple(-np.array(vector))
            matrices.setdefault(partner, np.zeros((size, size), complex))[j, i] += np.conj(amplitude)
    return Model(np.array(lattice, float), np.array(list(matrices)), np.array(list(matrices.values())))


def random_model(seed, size, gap=0.0):
    """With a gap, the upper half of the functions lies that much higher."""
    rng = np.random.default_rng(seed)
    vectors = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
    matrices = rng.normal(size=(27, size, size)) + 1j * rng.normal(size=(27, size, size))
    matrices = (matrices + matrices[::-1].conj().swapaxes(1, 2)) * 0.1 / np.sqrt(size)
    matrices[13] += np.diag(gap * (np.arange(size) >= size // 2))
    return Model(3 * np.eye(3) + rng.normal(size=(3, 3)) / 3, vectors, matrices)


def cubic_band(hopping=1.0, side=3.0):
    return of_hoppings(side * np.eye(3), 1, [(vector, 0, 0, -hopping) for vector in np.eye(3, dtype=int)])


def graphene(hopping=2.7, side=2.46):
    lattice = [[side, 0, 0], [side / 2, side * np.sqrt(0.75), 0], [0, 0, 20]]
    return of_hoppings(lattice, 2, [(vector, 0, 1, -hopping) for vector in [(0, 0, 0), (-1, 0, 0), (0, -1, 0)]])


def diamond():
    """s and p orbitals on the diamond lattice, with hoppings to the nearest neighbours: configs/diamond_hr.dat."""
    lattice = 2.715 * (1 - np.eye(3))
    ss, sp, pp_sigma, pp_pi = -2.0, 2.5, 3.0, -0.9
    hoppings = [((0, 0, 0), i, i, 1.5 if i % 4 else -4.5) for i in range(8)]
    for vector in (0, 0, 0), (-1, 0, 0), (0, -1, 0), (0, 0, -1):
        bond = (np.array(vector) + 0.25) @ lattice
        bond /= np.linalg.norm(bond)
        block = np.empty((4, 4))
        block[0] = ss, *(sp * bond)
        block[1:, 0] = -sp * bond
        block[1:, 1:] = (pp_sigma - pp_pi) * np.outer(bond, bond) + pp_pi * np.eye(3)
        hoppings += [(vector, i, 4 + j, block[i, j]) for i, j in np.ndindex(4, 4)]
    return of_hoppings(lattice, 8, hoppings)


def tensors_of(levels, products, weight, mu, temperature, volume):
    """sigma_tau, seebeck and kappa_tau by their definitions."""
    kT = BOLTZMANN * temperature
    above = np.ravel(levels) - mu
    response = np.ravel(weight) / (4 * kT * np.cosh(np.clip(above / (2 * kT), -300, 300)) ** 2)
    first, second, third = (np.tensordot(response * above**n, products.reshape(-1, 3, 3), 1) for n in range(3))
    factor = 1e10 * CHARGE**3 / (HBAR**2 * volume)
    drift = np.linalg.pinv(first, 1e-10, hermitian=True) @ second
    return factor * first, -drift / temperature, factor * (third - second @ drift) / temperature


def _heading(model, degeneracies):
    counts = "".join(f"{count:5d}" + "\n" * (place % 15 == 14) for place, count in enumerate(degeneracies))
    return f"{model.matrices.shape[1]:12d}\n{len(model.vectors):12d}\n{counts.rstrip()}\n"


def _whole(*numbers):
    return "".join(f"{number:5d}" for number in numbers)


def hr_text(model, degeneracies=None, digits=12):
    degeneracies = [1] * len(model.vectors) if degeneracies is None else degeneracies
    lines = [
        f"{_whole(*vector, i + 1, j + 1)}{value.real:{digits + 6}.{digits}f}{value.imag:{digits + 6}.{digits}f}\n"
        for vector, matrix, count in zip(model.vectors, model.matrices, degeneracies, strict=True)
        for (j, i), value in np.ndenumerate(count * matrix.T + 0)
    ]
    return f" a tight-binding model\n{_heading(model, degeneracies)}{''.join(lines)}"


def tb_text(model):
    text = " a tight-binding model\n" + "".join(f"{x:.15f} {y:.15f} {z:.15f}\n" for x, y, z in model.lattice)
    text += _heading(model, [1] * len(model.vectors))
    for of_positions in False, True:
        for vector, matrix in zip(model.vectors, model.matrices, strict=True):
            text += f"\n{_whole(*vector)}\n"
            for (j, i), value in np.ndenumerate(matrix.T):
                numbers = [0] * 6 if of_positions else [value.real, value.imag]
                text += _whole(i + 1, j + 1) + "".join(f"{number:22.13E}" for number in numbers) + "\n"
    return text


def win_text(model, extra=""):
    rows = "".join(f"{x:.15g} {y:.15g} {z:.15g}\n" for x, y, z in model.lattice)
    return f"num_wann = {model.matrices.shape[1]}\n{extra}\nbegin unit_cell_cart\n{rows}end unit_cell_cart\n"


def write_wannier(folder, name, model, extra=""):
    (folder / f"{name}.win").write_text(win_text(model, extra))
    (folder / f"{name}_hr.dat").write_text(hr_text(model))
    return folder / f"{name}_hr.dat"
