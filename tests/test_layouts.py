"""Python's and Fortran's structures and constants are those that the C compiler sees."""

import ctypes
import re
import shutil

import pytest
from fermisolve import Status, _structures
from support import ROOT, execute

MODULE = ROOT / "bindings" / "fortran" / "fermisolve.f90"


def in_c(folder, expressions):
    lines = "".join(f'printf("%lld\\n", (long long)({expression}));\n' for expression in expressions)
    (folder / "layout.c").write_text(f"#include <fermisolve_io.h>\n#include <stdio.h>\nint main(void) {{\n{lines}}}\n")
    execute("cc", "-I", ROOT / "kernels", "-I", ROOT / "io", "layout.c", "-o", "layout", cwd=folder)
    return dict(zip(expressions, map(int, execute(folder / "layout").stdout.split()), strict=True))


def test_pythons_structures(tmp_path):
    claims = {f"FERMISOLVE_STATUS_{status.name}": status for status in Status}
    for structure in vars(_structures).values():
        if not hasattr(structure, "c_name"):
            continue
        claims[f"sizeof({structure.c_name})"] = ctypes.sizeof(structure)
        for name, kind in structure._fields_:
            member = f"(({structure.c_name} *)0)->{name}"
            claims[f"offsetof({structure.c_name}, {name})"] = getattr(structure, name).offset
            claims[f"sizeof {member}"] = ctypes.sizeof(kind)
            claims[f"_Generic({member}, double: 1, default: 0)"] = kind is ctypes.c_double
    assert len(claims) > 300 and in_c(tmp_path, claims) == claims


def declared_names(text):
    """Those after each ::, without their shapes and their initial values."""
    lists = [re.sub(r"\([^()]*\)", "", line.partition("::")[2]) for line in text.splitlines() if "::" in line]
    return [entry.partition("=")[0].strip() for line in lists for entry in line.split(",")]


@pytest.mark.skipif(not shutil.which("gfortran"), reason="no Fortran compiler")
def test_fortrans_types(tmp_path):
    source = MODULE.read_text()
    claims = {name: name for name in declared_names(re.search(r"enum, bind\(c\)(.*?)end enum", source, re.DOTALL)[1])}
    variables = ""
    for kind, body in re.findall(r"type, bind\(c\) :: (\w+)\n(.*?)end type", source, re.DOTALL):
        variables += f"type({kind}), target :: a_{kind}\n"
        claims[f"sizeof({kind})"] = f"c_sizeof(a_{kind})"
        for name in declared_names(body):
            claims[f"offsetof({kind}, {name})"] = f"loc(a_{kind}%{name}) - loc(a_{kind})"
            claims[f"sizeof (({kind} *)0)->{name}"] = f"sizeof(a_{kind}%{name})"
    prints = "".join(f"print *, {expression}\n" for expression in claims.values())
    (tmp_path / "layout.f90").write_text(f"use fermisolve\n{variables}{prints}end\n")
    execute("gfortran", "-c", MODULE, cwd=tmp_path)
    execute("gfortran", "-ffree-line-length-none", "layout.f90", "-o", "fortran", cwd=tmp_path)
    found = dict(zip(claims, map(int, execute(tmp_path / "fortran").stdout.split()), strict=True))
    assert len(found) > 200 and found == in_c(tmp_path, claims)
