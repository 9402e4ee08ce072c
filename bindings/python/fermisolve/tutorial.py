"""The fermisolve-tutorial command."""

import argparse
import shutil
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="fermisolve-tutorial", description="Copies the runs, tables and configs of the manual to a new folder."
    )
    parser.add_argument("folder", nargs="?", type=Path, default=Path("configs"), help="(configs)")
    folder = parser.parse_args().folder
    try:
        shutil.copytree(Path(__file__).with_name("configs"), folder)
    except OSError as error:
        parser.exit(2, f"fermisolve-tutorial: {error}\n")
    print(f"wrote {folder}")
