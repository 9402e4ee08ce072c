"""The smearing of a call, or one for each of its systems, with their meshes."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._library import SMEARINGS, number_of
from ._structures import Method, Problem
from .mesh import Mesh


class Choice(NamedTuple):
    """The keywords that say how levels are filled. Each may be a list with an entry for each system."""

    smearing: Any
    order: Any
    mesh: Any
    diagonal: Any
    share_within: Any

    def is_per_system(self) -> bool:
        return any(isinstance(value, (list, tuple)) for value in self)

    def of_each(self, systems: int) -> list["Choice"]:
        for name, value in zip(self._fields, self, strict=True):
            if isinstance(value, (list, tuple)) and len(value) != systems:
                raise ValueError(f"there are {len(value)} entries of {name} for {systems} systems")
        lists = [value if isinstance(value, (list, tuple)) else [value] * systems for value in self]
        return [Choice(*values) for values in zip(*lists, strict=True)]

    def smearing_number(self) -> int:
        number = number_of("smearing", self.smearing, SMEARINGS)
        if self.order != 1 and SMEARINGS[number] != "methfessel-paxton":
            raise ValueError(f"order is {self.order}, but only methfessel-paxton has orders")
        if self.mesh is not None and not SMEARINGS[number].startswith("tetrahedra"):
            raise ValueError(f"a mesh needs a tetrahedron method, and the smearing is {self.smearing}")
        return number


class Methods:
    """A list of fermisolve_method, and all that it points to. `places` has each system's place in the list."""

    def __init__(self, choices: Sequence[Choice], shapes: Sequence[tuple[int, ...]]) -> None:
        self.meshes: list[Any] = []
        self.places: list[int] = []
        methods: list[Method] = []
        known: dict[Any, int] = {}
        for choice, shape in zip(choices, shapes, strict=True):
            key = choice if choice.mesh is None else (choice._replace(mesh=id(choice.mesh)), shape)
            if key not in known:
                known[key] = len(methods)
                methods.append(self._method(choice, shape))
            self.places.append(known[key])
        self.records = (Method * len(methods))(*methods)

    def _method(self, choice: Choice, shape: tuple[int, ...]) -> Method:
        method = Method(smearing=choice.smearing_number(), order=choice.order)
        mesh: Mesh | None = choice.mesh
        if mesh is not None:
            self.meshes.append(mesh.record(shape, choice.diagonal, choice.share_within))
            method.mesh = ctypes.addressof(self.meshes[-1].record)
        return method

    def add_to(self, problem: Problem) -> None:
        problem.mesh = self.records[0].mesh
        problem.methods = ctypes.addressof(self.records)
        problem.method_count = len(self.records)
