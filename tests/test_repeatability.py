"""The same bits however the work is cut up. Every chunk holds distinct data, so a race would show."""

import numpy as np
import pytest
import spectra
from support import assert_same_bits, assert_same_results

EVERYTHING = ("output.occupations=true", "output.properties=true")
WAYS = [
    (0, "run.threads=1", "run.chunk_size=1"),
    (0, "run.threads=5", "run.chunk_size=100KiB"),
    (0, "run.threads=3", "run.chunk_size=3MiB", "run.transfer=mapped"),
    (4, "run.threads=2", "run.chunk_size=2MiB"),
]


def mixed_systems():
    rng = np.random.default_rng(13)
    systems = spectra.draw_many(13, 500)
    for place, (kind, length) in enumerate([("metal", 64000), ("doped", 70000), ("metal", 1200000), ("doped", 300000)]):
        systems.insert(100 * place + 50, spectra.draw(rng, kind, length, True))
    return systems


@pytest.mark.parametrize("smearing", ["fermi-dirac", "cold"])
def test_ragged_batch_in_any_order_and_on_any_ranks(job, backend, smearing):
    settings = (f"run.backend={backend}", f"solver.smearing={smearing}", "run.validate=0", *EVERYTHING)
    systems = mixed_systems()
    first = job.write(**spectra.join(systems)).solve(*settings)
    for ranks, *way in WAYS:
        assert_same_results(job.solve(*settings, *way, ranks=ranks), first)
    backwards = job.write(**spectra.join(systems[::-1])).solve(*settings, "run.chunk_size=700KiB", ranks=3)
    for name in first.results.keys() - {"occupations"}:
        assert_same_bits(backwards[name][::-1], first[name])


@pytest.mark.parametrize("options", [(), ("--weights", "--float32")], ids=["plain", "weighted"])
def test_standard_systems_on_any_ranks(job, backend, options):
    settings = (f"run.backend={backend}", "output.occupations=true")
    first = job.generate("--systems", 150, "--levels", 63999, *options).solve(*settings)
    assert len(set(first.mu)) == 150
    for ranks, *way in WAYS:
        assert_same_results(job.solve(*settings, *way, "run.validate=0", ranks=ranks), first)


def test_more_ranks_than_systems(job, backend):
    first = job.generate("--systems", 2, "--levels", 100).solve(f"run.backend={backend}")
    spread = job.solve(f"run.backend={backend}", ranks=4)
    assert_same_results(spread, first)
    assert sorted(spread.timing["systems"]) == [0, 0, 1, 1]


def test_slices_are_balanced_by_level_count(job):
    lengths = [100000] * 2 + [1000] * 200
    levels = np.random.default_rng(14).random(sum(lengths))
    job.write(levels=levels, offsets=np.cumsum([0, *lengths]), electrons=500, kT=0.1)
    np.testing.assert_allclose(job.solve("run.backend=cpu", ranks=2).timing["bytes"], levels.nbytes / 2, rtol=0.02)
