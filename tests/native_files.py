"""Small files in the layout of VASP's, written for the tests."""

import h5py
import numpy as np


def write_vasprun(path, bands, weights, *, filler=0, **tags):
    """`bands` is [spin, k, band]. An earlier step has other eigenvalues. `filler` adds that many MB of projections."""
    tags = {"NELECT": 2, "ISMEAR": 0, "SIGMA": 0.05, "NUPDOWN": -1, "LSORBIT": "F"} | tags

    def eigenvalues(values):
        rows = [
            "".join("<set>" + "".join(f"<r> {e:.4f} </r>\n" for e in k) + "</set>" for k in spin) for spin in values
        ]
        return (
            "<eigenvalues><array><set>"
            + "".join(f"<set>{spin}</set>" for spin in rows)
            + "</set></array></eigenvalues>"
        )

    with open(path, "w") as file:
        file.write('<?xml version="1.0" encoding="ISO-8859-1"?>\n<modeling><kpoints><varray name="weights">')
        file.writelines(f"<v> {weight:.8f} </v>" for weight in weights)
        file.write('</varray></kpoints><parameters><separator name="electronic">')
        file.writelines(f'<i name="{name}"> {value} </i>\n' for name, value in tags.items())
        file.write(f"</separator></parameters><calculation>{eigenvalues(np.add(bands, 9))}</calculation><calculation>")
        file.write('<structure><crystal><i name="volume"> 40.5 </i></crystal></structure>')
        file.write(f'{eigenvalues(bands)}<dos><i name="efermi"> 0.25 </i></dos>')
        file.write(f"<projected>{eigenvalues(np.add(bands, 5))}<array><set>")
        file.writelines(("<r>" + " 0.0001" * 6 + "</r>\n") * 20000 for _ in range(filler))
        file.write("</set></array></projected></calculation></modeling>\n")
    return path


def write_vaspout(path, bands, weights, *, NELECT=2, **tags):
    with h5py.File(path, "w") as file:
        results = file.create_group("results/electron_eigenvalues")
        results.update(eigenvalues=np.array(bands, float), kpoints_symmetry_weight=weights, nelectrons=NELECT)
        file.create_group("input/incar").update(
            {name: int(value == "T") if value in ("T", "F") else value for name, value in tags.items()}
        )
        file.create_group("results/positions").update(lattice_vectors=np.diag([1.5, 1, 1]), scale=3.0)
        file["results/electron_dos/efermi"] = 0.25
    return path


HEADING = "   2   2   1   {spins}\n  0.2025E+02  0.3E-09  0.3E-09  0.3E-09  0.5E-15\n  1.0E-004\n  CAR\n a title\n"


def write_eigenval(path, bands, weights, electrons, occupations=None):
    bands = np.array(bands, float)
    rows = bands if occupations is None else np.concatenate([bands, occupations])
    text = HEADING.format(spins=len(bands)) + f" {electrons} {len(weights)} {bands.shape[2]}\n"
    for k, weight in enumerate(weights):
        text += f"\n {k * k / 20:.7E} {k % 2 / 4:.7E} 0.0 {weight:.7E}\n"
        text += "".join(
            f" {b + 1} " + " ".join(f"{v:.6f}" for v in rows[:, k, b]) + "\n" for b in range(bands.shape[2])
        )
    path.write_text(text)
    return path


def write_doscar(path, energies, density, fermi):
    rows = "".join(f" {e:.3f} {d:.4E} 0.1234-101\n" for e, d in zip(energies, density, strict=True))
    path.write_text(HEADING.format(spins=0) + f" {energies[-1]} {energies[0]} {len(energies)} {fermi} 1.0\n" + rows)
    return path


def write_outcar(path, bands, multiplicities, fermi, sigma, after=()):
    """One spin with Fermi-Dirac occupations, whose count is the run's. The lines `after` follow the step."""
    filling = 2 / (1 + np.exp((np.array(bands) - fermi) / sigma))
    kpoints = [f"{k / 8:.4f} 0.0000 0.0000" for k in range(len(bands))]
    lines = [" vasp.5.4.4 complex", " executed on LinuxIFC", "   VRHFIN =Na: s1", " Following reciprocal coordinates:"]
    lines += ["   Coordinates   Weight", *(f" {k} {m:.6f}" for k, m in zip(kpoints, multiplicities, strict=True)), ""]
    lines += [f"   k-points  NKPTS = {len(bands)}  number of bands  NBANDS= {len(bands[0])}", "   ions per type =  2"]
    lines += [
        "   ISPIN  =  1",
        "   ZVAL   =   1.00",
        f"   NELECT = {np.average(filling.sum(1), weights=multiplicities):.4f}",
    ]
    lines += [
        f"   ISMEAR = -1;   SIGMA  = {sigma:.2f}  broadening",
        "------- Iteration  1(  1)  ------",
        f" E-fermi : {fermi:.4f}",
        "",
    ]
    for k, point in enumerate(kpoints):
        lines += [f" k-point {k + 1} : {point}", "  band No.  band energies  occupation"]
        lines += [*(f" {b + 1} {e:.4f} {filling[k, b]:.5f}" for b, e in enumerate(bands[k])), ""]
    lines += [
        "-" * 40,
        "  energy  without entropy= -3.1  energy(sigma->0) = -3.25",
        *after,
        " General timing and accounting",
    ]
    path.write_text("\n".join(lines) + "\n")
    return path
