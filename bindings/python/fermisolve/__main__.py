"""The fermisolve-plot command."""

import argparse
from pathlib import Path

from .plots import PANELS, ZEROS, plot_report
from .reports import read_report


def main() -> None:
    parser = argparse.ArgumentParser(prog="fermisolve-plot", description="Plots a fermisolve report.")
    parser.add_argument("report", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="a .png, .pdf or .svg file (the report's name with .png)")
    parser.add_argument("--system", type=int, default=0, help="which system to plot (0)")
    parser.add_argument("--panels", help=f"some of {','.join(PANELS)} (those that suit the report)")
    parser.add_argument(
        "--at",
        type=int,
        nargs=4,
        metavar=("TEMPERATURE", "DOPING", "ANNEAL", "POINT"),
        help="with defects, where to hold each axis that a panel does not vary, from 0 (first, first, last, middle)",
    )
    parser.add_argument(
        "--zero", choices=ZEROS, default="vbm", help="where energies count from (vbm, if the report has it)"
    )
    arguments = parser.parse_args()
    panels = arguments.panels.replace(",", " ").split() if arguments.panels else None
    output = arguments.output or arguments.report.with_suffix(".png")
    try:
        if output.exists() and output.samefile(arguments.report):
            raise ValueError(f"the output {output} is the report")
        report = read_report(arguments.report, occupations=False)
        plot_report(report, arguments.system, panels, arguments.at, arguments.zero).savefig(output, dpi=150)
    except (OSError, ValueError) as error:
        parser.exit(2, f"fermisolve-plot: {error}\n")
    print(f"wrote {output}")


if __name__ == "__main__":
    main()
