"""An open input as the keywords of `solve`."""

import ctypes
from typing import Any

import numpy as np

from ._io import Input, copy_of
from ._library import SMEARINGS
from ._structures import MeshRecord, Method, Values
from .bands import model_of
from .mesh import Mesh
from .origin import Origin

_NUMBERS = ("electrons", "excess", "kT", "temperature", "guess", "gap", "scissor", "mu")
_ABOUT = ("native_mu", "total_energy", "converged", "names", "formula")


def _mesh(record: MeshRecord) -> Mesh:
    count = record.tetrahedra
    return Mesh(
        reciprocal=np.reshape(record.reciprocal, (3, 3)) if any(record.reciprocal) else None,
        kmap=copy_of(record.kmap, np.int64, list(record.divisions)) if record.kmap else None,
        tetrahedra=copy_of(record.corners, np.int64, [count, 4]) if record.corners else None,
        multiplicity=copy_of(record.multiplicity, float, [count]) if record.corners and record.multiplicity else None,
        degeneracy=record.degeneracy or None,
    )


def _method_keywords(method: Method) -> dict[str, Any]:
    keywords: dict[str, Any] = {"smearing": SMEARINGS[method.smearing], "order": method.order}
    if method.mesh:
        record = MeshRecord.from_address(method.mesh)
        keywords["mesh"] = _mesh(record)
        keywords["diagonal"] = record.diagonal - 1 if record.diagonal else "shortest"
        keywords["share_within"] = record.share_within
    return keywords


def _shaped_for_mesh(values: Any, method: Method) -> Any:
    """A ragged system's levels or weights, with the axes spin, k and band if it has a mesh."""
    if not method.mesh:
        return values
    record = MeshRecord.from_address(method.mesh)
    return values.reshape(record.spins, record.kpoints, -1)


def _add_own_methods(opened: Input, keywords: dict[str, Any]) -> None:
    problem = opened.problem
    known = ctypes.cast(problem.methods, ctypes.POINTER(Method))
    methods = [known[place] for place in copy_of(problem.method_of, np.int32, [problem.systems])]
    if len(methods) == 1:
        keywords |= _method_keywords(methods[0])
        keywords |= {"levels": _shaped_for_mesh(keywords["levels"], methods[0]), "system_axes": 0}
        if methods[0].mesh:
            keywords["weights"] = 1.0
        return
    each = [_method_keywords(method) for method in methods]
    keywords["smearing"] = [own["smearing"] for own in each]
    keywords["order"] = [own["order"] for own in each]
    if not any(method.mesh for method in methods):
        return
    for name, default in ("mesh", None), ("diagonal", "shortest"), ("share_within", 0):
        keywords[name] = [own.get(name, default) for own in each]
    keywords.pop("offsets", None)
    systems = [opened.system(number) for number in range(len(methods))]
    keywords["levels"] = [_shaped_for_mesh(own[0], method) for own, method in zip(systems, methods, strict=True)]
    keywords["weights"] = [_shaped_for_mesh(own[1], method) for own, method in zip(systems, methods, strict=True)]


def _spectrum_keywords(opened: Input) -> dict[str, Any]:
    problem = opened.problem
    keywords: dict[str, Any] = {"levels": opened.levels(), "unit": opened.setting("input.unit")}
    weights = opened.array("weights")
    if weights is not None:
        keywords["weights"] = weights
    if problem.offsets and problem.systems > 1:
        keywords["offsets"] = opened.offsets()
    system_axes = int(opened.setting("input.system_axes") or 1)
    if system_axes != 1:
        keywords["system_axes"] = system_axes
    usual_tolerance = 1e-6 if weights is not None and weights.dtype == np.float32 else 1e-12
    if problem.closed_shell_tolerance != usual_tolerance:
        keywords["closed_shell_tolerance"] = problem.closed_shell_tolerance
    return keywords


def _per_system(values: Any, shape: tuple[int, ...]) -> Any:
    """A float if one value stands for all systems."""
    return values.item() if values.size == 1 else values.reshape(shape)


def _origin(opened: Input, shape: tuple[int, ...]) -> Origin:
    def numbers(values: Values) -> Any:
        return (
            _per_system(copy_of(values.data, float, [opened.problem.systems]), shape) if values.data else values.value
        )

    known = opened.problem.origin
    return Origin(
        kpoint_weight=numbers(known.kpoint_weight),
        excess=numbers(known.excess),
        edge_tail=numbers(known.edge_tail),
        metal=numbers(known.metal),
        kT_is_temperature=bool(opened.problem.kT_is_temperature),
    )


def _model_keywords(opened: Input) -> tuple[dict[str, Any], dict[str, Any]]:
    """Of a Hamiltonian, which stands in place of the levels."""
    problem = opened.problem
    keywords: dict[str, Any] = {"levels": model_of(opened, None)}
    keywords |= _method_keywords(Method(smearing=problem.smearing, order=problem.order))
    keywords |= {name: values.item() for name in _NUMBERS if (values := opened.array(name)) is not None}
    about = {name: values.item() for name in ("volume", "area") if (values := opened.array(name)) is not None}
    return keywords, about


def keywords_of(opened: Input) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords, and what else the file says of its systems."""
    problem = opened.problem
    if problem.interpolation:
        return _model_keywords(opened)
    keywords = _spectrum_keywords(opened)
    shape = (problem.systems,) if problem.offsets else keywords["levels"].shape[: keywords.get("system_axes", 1)]
    if problem.method_of:
        _add_own_methods(opened, keywords)
    else:
        keywords |= _method_keywords(Method(smearing=problem.smearing, order=problem.order, mesh=problem.mesh))

    numbers = {name: opened.array(name) for name in (*_NUMBERS, "volume", "area")}
    keywords |= {name: _per_system(values, shape) for name, values in numbers.items() if values is not None}
    about = {name: keywords.pop(name) for name in ("volume", "area") if name in keywords}
    about |= {name: values for name in _ABOUT if (values := opened.array(name)) is not None}
    if "native_mu" in about:
        keywords["origin"] = _origin(opened, shape)
    return keywords, about
