"""Fermi levels of many systems at once, on a CPU or an NVIDIA GPU."""

from ._library import FermisolveError, FermisolveWarning, RefusedError, Status, version
from .converters import from_doped, from_py_sc_fermi
from .defects import solve_defects
from .files import write_input
from .loading import load
from .mesh import Mesh
from .observing import observe
from .origin import Origin
from .reports import Report, read_report
from .resident import Resident
from .results import Evaluation, Result
from .solver import evaluate, solve

__version__ = version()
__all__ = [
    "Evaluation",
    "FermisolveError",
    "FermisolveWarning",
    "Mesh",
    "Origin",
    "RefusedError",
    "Report",
    "Resident",
    "Result",
    "Status",
    "evaluate",
    "from_doped",
    "from_py_sc_fermi",
    "load",
    "observe",
    "read_report",
    "solve",
    "solve_defects",
    "write_input",
]
