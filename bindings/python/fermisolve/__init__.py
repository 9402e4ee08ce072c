"""Fermi levels of many systems at once, on a CPU or an NVIDIA GPU."""

from ._library import FermisolveError, FermisolveWarning, RefusedError, Status, version
from .bands import BandModel
from .converters import from_doped, from_py_sc_fermi
from .defects import solve_defects
from .densities import Density, density
from .files import write_input
from .fitting import fit, fit_levels, refine
from .hamiltonians import hamiltonian
from .loading import load
from .mesh import Mesh
from .observing import observe
from .origin import Origin
from .reports import Report, read_report
from .resident import Resident
from .results import Evaluation, Interpolated, Result
from .solver import evaluate, solve
from .transport import solve_transport

__version__ = version()
__all__ = [
    "BandModel",
    "Density",
    "Evaluation",
    "FermisolveError",
    "FermisolveWarning",
    "Interpolated",
    "Mesh",
    "Origin",
    "RefusedError",
    "Report",
    "Resident",
    "Result",
    "Status",
    "density",
    "evaluate",
    "fit",
    "fit_levels",
    "from_doped",
    "from_py_sc_fermi",
    "hamiltonian",
    "load",
    "observe",
    "read_report",
    "refine",
    "solve",
    "solve_defects",
    "solve_transport",
    "write_input",
]
