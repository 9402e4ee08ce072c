"""Small files in the layout of VASP's, written for the tests."""

import h5py
import numpy as np


def write_vasprun(path, bands, weights, *, filler=0, **tags):
    """`bands` is [spin, k, band]. An earlier step has other eigenvalues. `filler` adds that many MB of projections."""
    tags = {"NELECT": 2, "ISMEAR": 0, "SIGMA": 0.05, "NUPDOWN": -1, "LSORBIT": "F"} | tags

    def eigenvalues(values):
        rows = [
            "".join("<set>" + "".join(f"<r> {e:.4f} 1.0 </r>\n" for e in k) + "</set>" for k in spin) for spin in values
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
