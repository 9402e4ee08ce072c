"""The tutorial's commands, and the pictures of every kind of report."""

import os
import re
import shutil
import sys

import fermisolve
import numpy as np
import pytest
from fermisolve.plots import plot_report
from support import PROGRAM, ROOT, execute


def test_the_tutorial(job):
    commands = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)[1]
    assert len(commands.splitlines()) == 3
    shutil.copytree(ROOT / "configs", job.folder / "configs", ignore=shutil.ignore_patterns("*.h5", "*.png"))
    (job.folder / "jobs").symlink_to(ROOT / "jobs")
    (job.folder / "fermisolve").symlink_to(PROGRAM)
    execute("bash", "-ec", commands, cwd=job.folder, env=os.environ | {"PYTHON": sys.executable})
    assert (job.folder / "configs" / "silicon-map.png").read_bytes().startswith(b"\x89PNG")
    report = fermisolve.read_report(job.folder / "configs" / "silicon-map.h5")
    assert (np.diff(report.mu[0], axis=1) > 0).all()
    assert report.mu[0, 0, 25] == pytest.approx((report.vbm + report.cbm)[0, 0, 0] / 2, abs=0.01)
    curves, carriers, _, timing = plot_report(report).axes
    np.testing.assert_array_equal(curves.lines[2].get_ydata(), report.mu[0, :, -1])
    assert [line.get_ydata()[0] for line in curves.lines[:2]] == [report.vbm.flat[0], report.cbm.flat[0]]
    np.testing.assert_array_equal(
        carriers.collections[0].get_array().ravel(), (report.n_cm3 + report.p_cm3)[0].T.ravel()
    )
    assert timing.patches[2].get_height() == report.timing["compute"][0]


@pytest.mark.parametrize(
    ("settings", "across"),
    [
        ((), "system"),
        (("sweep.kT=0.1, 0.01",), "kT (eV)"),
        (("sweep.excess=-1e-3, 0, 0.1", "output.properties=true"), "added electrons per cell"),
        (("sweep.excess=0",), "added electrons per cell"),
        (("sweep.temperature=0, 1", "sweep.excess=0, 0", "output.properties=true"), "temperature (K)"),
    ],
)
def test_any_report_can_be_plotted(job, settings, across):
    fermisolve.write_input(job.input, [[0.0, 1.0]] * 2, 1, kT=0.1, names=[r"$\nonsense$", "b"])
    figure = plot_report(job.solve(*settings))
    figure.savefig(job.folder / "picture.png")
    assert figure.axes[0].get_xlabel() == across
