"""Tables of defects as people save them, bad ones, and what is shown of them."""

import csv
import io

import fermisolve
import pytest
from fermisolve.plots import plot_report
from support import assert_same_results, warnings_of

TABLE = """name,charge,energy,sites,degeneracy,site,Cd
v_Cd,0,3.15,1,6,Cd,-1
v_Cd,-2,3.85,1,1,Cd,-1
In_Cd,+1,0.25,1,,Cd,
"""


@pytest.fixture
def job(job):
    job.write(levels=[0, 1.5], weights=4, electrons=4, temperature=900, volume=70)
    job.config.write_text("[input]\nfile = input.h5\n[defects]\nfile = defects.csv\n[potentials]\nCd = -1, 0\n")
    job.table = job.folder / "defects.csv"
    job.table.write_text(TABLE)
    return job


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").replace("-", "\u2212"),
        "CdTe from HSE06,,,\n,,,\n# checked\n" + TABLE.replace("\nIn", "\n,,,,,,\n\nIn"),
        TABLE.replace("name,charge,energy", '"Name", CHARGE ,Energy (eV)').replace("+1", "1+"),
        "".join(f"{number - 1 if number else ''},{line}\n" for number, line in enumerate(TABLE.splitlines())),
        "".join(",".join(reversed(line.split(","))) + "\n" for line in TABLE.splitlines()),
    ],
    ids=["windows", "semicolons", "tabs", "title", "case", "index", "order"],
)
def test_as_saved(job, saved):
    clean = job.solve()
    job.table.write_bytes(saved.encode())
    assert_same_results(job.solve(), clean)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("sites", "count", 1, 'no column "sites"'),
        ("degeneracy,site", "Te,site", 1, "has no potential"),
        ("site,Cd", "Sites,Cd", 1, "repeated"),
        ("3.85", "3,85", 3, "without a title"),
        ("3.85", "", 3, "energy"),
        ("-2", "-2.5", 3, "whole number"),
        ("-2", "17", 3, "from -16 to 16"),
        ("3.85,1", "3.85,2", 3, "earlier rows"),
        ("1,Cd,-1", "1,Cd,-2", 3, "atoms differ"),
        ("1,6", "1,0", 2, "degeneracy must be positive"),
        ("In_Cd", "In Cd", 4, "holds a space"),
    ],
)
def test_a_bad_table(job, old, new, line, cause):
    job.table.write_text(TABLE.replace(old, new))
    message = job.refusal()
    assert f"defects.csv line {line}:" in message and cause in message


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (["defects.fixed_cm3=v_cd: 1"], "did you mean v_Cd"),
        (["defects.fixed_cm3=v_Cd -1: 1"], "no state of charge -1"),
        (["defects.fixed_cm3=v_Cd: -1"], "negative"),
        (["defects.fixed_cm3=v_Cd: 1, v_Cd 0: 2"], "below the sum"),
        (["defects.fixed_cm3=In_Cd: 2, In_Cd 1: 1"], "none is left"),
        (["defects.freeze=states"], "needs an anneal"),
        (["output.properties=true"], "cannot be combined"),
        (["potentials.Te=0"], "no such element"),
        (["input.volume=none"], "volume"),
        (["solver.smearing=cold"], "fermi-dirac"),
        (["sweep.anneal_temperature=900", "sweep.anneal_gap_change=0, 1"], "2 values for 1 anneals"),
    ],
)
def test_a_bad_key(job, settings, cause):
    assert cause in job.refusal(*settings)


def test_too_many_rows(job):
    job.table.write_text(TABLE + "x,0,1,1,1,x,0\n" * 4094)
    assert "up to 4096 rows" in job.refusal()


def test_doubts(job):
    assert "defects.vbm lies above" in warnings_of(job.run("defects.vbm=6"))[0]
    assert "host has no gap" in warnings_of(job.run("input.electrons=3"))[0]
    job.table.write_text(TABLE + TABLE.splitlines()[1])
    assert "line 5 repeats line 2" in warnings_of(job.run())[0]


def test_names_stay_text(job):
    job.table.write_text(TABLE.replace("v_Cd", "=$\\no$%s").replace("In_Cd", "_In"))
    report = job.solve("sweep.anneal_temperature=800, 900")
    rows = list(csv.DictReader(io.StringIO(job.command("show", job.output, "--csv").stdout)))
    assert [float(row["'=$\\no$%s_cm3"]) for row in rows] == list(report.defects["total_cm3"][..., 0].flat)
    figure = plot_report(report)
    figure.savefig(job.folder / "picture.png")
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()[:2]] == ["=$\\no$%s", "_In"]


def test_formation_energies_bend_at_the_transition_levels(job):
    report = job.solve()
    vacancy, _, solution = plot_report(report, panels=["formation"], at=[0, 0, 0, 0]).axes[0].lines
    assert vacancy.get_xydata()[1] == pytest.approx([0.35, 2.15])
    assert solution.get_xdata()[0] == report.defects["fermi_level"].flat[0]
    with pytest.raises(ValueError, match="two potentials"):
        plot_report(fermisolve.read_report(job.output), panels=["map"])
