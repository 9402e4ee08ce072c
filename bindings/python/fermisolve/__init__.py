"""Fermi levels of many systems at once, on a CPU or an NVIDIA GPU."""

from ._library import FermisolveError, FermisolveWarning, Status, version
from .files import Report, read_report, write_input
from .mesh import Mesh
from .solver import Result, solve

__version__ = version()
__all__ = [
    "FermisolveError",
    "FermisolveWarning",
    "Mesh",
    "Report",
    "Result",
    "Status",
    "read_report",
    "solve",
    "write_input",
]
