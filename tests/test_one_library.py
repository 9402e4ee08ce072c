"""Every stored case gives the same bits and the same warnings in the program, in C and in Python."""

import configparser
import json
import re
import warnings

import fermisolve
import h5py
import numpy as np
import pytest
from fermisolve._library import BACKENDS, in_keywords
from support import BOLTZMANN, BUILD, PROGRAM, assert_same_bits, execute
from test_cases import CASES, SCRIPTED


def runs_of(case):
    return json.loads((case / "expected.json").read_text()).get("runs", [{}])


def kinds(lines):
    """Warnings without their counts, their systems and their sections, which each caller words in its own way."""
    counted = r"^\d+ (of the systems|systems?|points?),.*?: "
    return sorted({re.sub(counted, "", in_keywords(line)) for line in lines if "refused as" not in line})


def in_c(config, keys, backend, folder):
    done = execute(BUILD / "solve_config", BACKENDS.index(backend), config, *keys, cwd=folder)
    rows = np.array([list(map(float.fromhex, line.split())) for line in done.stdout.splitlines()])
    return dict(zip(("status", "mu", "energy"), rows.T, strict=True)), done.stderr.splitlines()


def sections(text):
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"), strict=False)
    parser.optionxform = str
    parser.read_string(text)
    return {name: {key: value.strip("\"'") for key, value in parser[name].items()} for name in parser.sections()}


def as_keyword(text):
    try:
        return float(text) if not text.isdigit() else int(text)
    except ValueError:
        return text


def keywords_given(config, keys, resolved):
    """The keys of [input] and [solver] that the user gave and that the run used."""
    given = {f"{name}.{key}".lower() for name, section in sections(config.read_text()).items() for key in section}
    given |= {key.partition("=")[0].lower() for key in keys}
    return {
        key: as_keyword(value)
        for name in ("input", "solver")
        for key, value in resolved.get(name, {}).items()
        if f"{name}.{key}".lower() in given and key != "file"
    }


def solve_levels(path, options, report, backend):
    """The sweep's axes stand before the systems' here."""
    axes = [name for name in ("temperature", "kT") if name in report.sweep][:1]
    fillings = [name for name in ("excess", "excess_cm3", "excess_cm2", "mu") if name in report.sweep]
    loaded = fermisolve.load(path, **options, **{name: report.sweep[name] for name in axes + fillings})
    system_axes = 1 if "offsets" in loaded or isinstance(loaded["levels"], list) else loaded.get("system_axes", 1)
    for name, later_axes in [(name, 1) for name in axes] + [(name, 0) for name in fillings]:
        loaded[name] = loaded[name].reshape(-1, *[1] * (later_axes + system_axes))
    solve = fermisolve.evaluate if "mu" in loaded else fermisolve.solve
    result = solve(**loaded, backend=backend, properties="vbm" in report)
    return {name: np.reshape(getattr(result, name), (-1, len(report.mu))).T for name in ("status", "mu", "energy")}


def solve_model(path, options, report, interpolate, backend):
    with h5py.File(path) as file:
        stored_temperature = (
            file["temperature"][()] if "temperature" in file else np.round(file["kT"][()] / BOLTZMANN, 6)
        )
    if "multiplier" in interpolate:
        model = fermisolve.fit(path, multiplier=float(interpolate["multiplier"]))
    else:
        model = fermisolve.load(path, kT=1)["levels"]
    options |= {name: report.sweep[name] for name in ("excess_cm3", "excess", "mu") if name in report.sweep}
    if "excess_cm3" in options:
        options.pop("excess", None)
    options |= {"mesh": [int(divisions) for divisions in interpolate["mesh"].split(",")], "backend": backend}
    options |= {"properties": "vbm" in report}
    temperatures = (
        report.sweep["temperature"]
        if "temperature" in report.sweep
        else np.ravel(options.pop("temperature", stored_temperature))
    )
    if "seebeck" in report:
        return fermisolve.solve_transport(model, temperature=temperatures, **options).results
    result = (model.evaluate if "mu" in options else model.solve)(temperature=temperatures[:, None], **options)
    return {name: getattr(result, name) for name in ("status", "mu", "energy", "mesh_error")}


def solve_defects(path, options, report, resolved, backend):
    sweep, table = report.sweep, resolved["defects"]
    lists = {name: sweep[name] for name in sweep if name.startswith(("temperature", "excess", "anneal"))}
    loaded = fermisolve.load(path, **options, **{name: lists[name] for name in lists if "anneal" not in name})
    fixed = [entry.split(":") for entry in table.get("fixed_cm3", "none").split(",") if ":" in entry]
    got = fermisolve.solve_defects(
        **loaded | lists | {"volume": loaded.about["volume"]},
        defects=table["file"],
        potentials=dict(zip(sweep["elements"], sweep["potentials"].T, strict=True)),
        vbm=as_keyword(table["vbm"]) if table.get("vbm", "none") != "none" else None,
        fixed_cm3={name.strip(): float(value) for name, value in fixed},
        mobile=re.findall(r"[^\s,]+", table.get("mobile", "")),
        **{key: table[key] for key in ("statistics", "freeze") if key in table},
        backend=backend,
    )
    assert_same_bits(got.defects["total_cm3"], report.defects["total_cm3"])
    return {"status": got.status, "mu": got.mu}


def in_python(config, keys, backend, report):
    resolved = sections(report.attributes["config"])
    path, options = resolved["input"]["file"], keywords_given(config, keys, resolved)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", fermisolve.FermisolveWarning)
        if report.defects:
            results = solve_defects(path, options, report, resolved, backend)
        elif "mesh_error" in report:
            results = solve_model(path, options, report, resolved["interpolate"], backend)
        else:
            results = solve_levels(path, options, report, backend)
    return results, [str(warning.message) for warning in caught if warning.category is fermisolve.FermisolveWarning]


@pytest.mark.parametrize("name", CASES | SCRIPTED)
def test_the_program_c_and_python_agree(job, backend, name):
    case = (CASES | SCRIPTED)[name]
    for run in runs_of(case):
        config, keys = case / "config.ini", run.get("keys", [])
        if "import" in run:
            config = job.config
            if execute(PROGRAM, "import", "-o", job.input, *run["import"], cwd=case, expect=None).returncode:
                continue
        own = f"output.file={job.output}", f"run.backend={backend}", "run.validate=0"
        if execute(PROGRAM, config, *keys, *own, cwd=case, expect=None).returncode == 2:
            execute(BUILD / "solve_config", BACKENDS.index(backend), config, *keys, cwd=case, expect=1)
            continue
        report = job.report()
        for results, said in in_c(config, keys, backend, case), in_python(config, keys, backend, report):
            for column in results.keys() & report.results.keys():
                assert_same_bits(np.ravel(results[column]), report[column].ravel())
            assert kinds(said) == kinds(report.warnings)
