"""Configs as people save and mistype them."""

import numpy as np
import pytest
from support import PROGRAM, assert_same_results

CLEAN = """[input]
file = input.h5
electrons = 40
[solver]
smearing = methfessel-paxton
order = 2
[sweep]
kT = 0.001, linspace(0.01, 0.1, 3)
[output]
properties = true
"""
HABITS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "mark and indentation": lambda text: "\ufeff  " + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "non-breaking spaces": lambda text: text.replace(" ", "\xa0\xa0").replace("\n", "\xa0\n\xa0"),
    "indentation": lambda text: text.replace("\n", "\n    "),
    "no final newline": str.rstrip,
    "double quotes": lambda text: text.replace("input.h5", '"input.h5"').replace("40", '"40" ; count'),
    "single quotes": lambda text: text.replace("methfessel-paxton", "'methfessel-paxton'"),
    "semicolon comments": lambda text: text.replace("\n", " ; a = b, é\n"),
    "hash comments": lambda text: text.replace("\n", "  # note\n# whole line\n"),
    "letter case": lambda text: text.upper().replace("INPUT.H5", "input.h5"),
    "Fortran numbers": lambda text: text.replace("0.001", "1d-3").replace("40", "4.D1").replace("true", ".true."),
    "colons": lambda text: text.replace(" = ", ": "),
    "long lines": lambda text: "; " + "x" * 999 + "\n" + text.replace("input.h5", "./" * 300 + "input.h5"),
}


@pytest.fixture
def job(job):
    return job.generate("--systems", 2, "--levels", 100)


@pytest.mark.parametrize("habit", HABITS)
def test_habits_give_the_clean_files_result(job, habit):
    job.config.write_text(CLEAN)
    clean = job.solve("run.backend=cpu")
    job.config.write_bytes(HABITS[habit](CLEAN).encode())
    assert_same_results(job.solve("run.backend=cpu"), clean)


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("electron = 4", ["line 3", "input.electrons"]),
        ("[solvre]\norder = 1", ["line 4", "[solver]"]),
        ("smearing = cold", ["line 3", "solver.smearing"]),
        ("kT = 1\nKT = 2", ["line 4", "repeated", "line 3"]),
        ("kT = 1\ntemperature = 2", ["both set"]),
        ("kT = 0,025", ["decimal comma"]),
        ("kT = 0.025 eV", ["not a number"]),
        ("[sweep]\nkT = 1\xa0500", ["non-breaking space"]),
        ("kT = -1", ["negative"]),
        ("kT =", ["missing"]),
        ("kT", ["line 3", "key = value"]),
        ("kT = '1", ["quote"]),
        ("levels = /%s%n", ["/%s%n"]),
        ("[solver]\nsmearing = fermi", ["fermi-dirac, gaussian"]),
        ("[solver]\norder = 9", ["from 1 to 8"]),
        ("[solver]\norder = 2", ["only methfessel-paxton"]),
        ("[run]\nchunk_size = 1,5MiB", ["decimal comma"]),
        ("[run]\nthreads = 0", ["from 1 to 1024"]),
        ("[sweep]\nkT = 0,01, 0,02", ["decimal comma"]),
        ("[sweep]\nkT = linspace(0,1, 0,2, 5)", ["decimal comma"]),
        ("[sweep]\nexcess = geomspace(-1, 1, 3)", ["same sign"]),
        ("[sweep]\nexcess_cm3 = 1e18", ["volume"]),
        ("[sweep]\nkT = 1\n[output]\noccupations = yes", ["sweep"]),
        ("[sweep]\nkT = linspace(0, 1, 1e12)", ["at most 1000000"]),
        ("[sweep]\nkT = linspace(0, 1, 1e5)\nexcess = linspace(0, 1, 1e5)", ["limit is 100000000"]),
        pytest.param(";" * 2**20, ["limit of 1 MiB"], id="too long"),
    ],
)
def test_mistakes_are_named(job, text, causes):
    job.config.write_text(f"[input]\nfile = input.h5\n{text}\n")
    message = job.refusal()
    assert all(cause in message for cause in causes), message


def test_files_that_are_no_config(job):
    assert "No such file" in job.refused_command("missing.ini", ranks=3)
    assert "no file of a known kind" in job.refused_command(job.folder)
    assert "binary" in job.refused_command(PROGRAM)
    job.config.write_text(CLEAN, encoding="utf-16")
    assert "UTF-16" in job.refusal()


def test_a_list_longer_than_inihs_buffer(job):
    job.config.write_text(f"[input]\nfile = input.h5\n[sweep]\ntemperature = {', '.join(map(str, range(1, 500)))}\n")
    np.testing.assert_array_equal(job.solve().sweep["temperature"], range(1, 500))


def test_where_relative_paths_start(job):
    (job.folder / "a #1; b").mkdir()
    job.config = job.folder / "a #1; b" / "config.ini"
    job.config.write_text("[input]\nfile = ../input.h5\n")
    job.run()
    assert job.config.with_name("report.h5").exists() and not job.output.exists()
    job.run("output.file=report.h5", "input.file=input.h5")
    assert job.output.exists()


def test_the_reports_config_repeats_the_run(job):
    job.config.write_text(CLEAN)
    first = job.solve("sweep.temperature=300, 600")
    job.config.write_text(first.attributes["config"])
    assert_same_results(job.solve(), first)
