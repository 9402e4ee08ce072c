"""Handing tables of defects, phases and potentials to the library, which reads them as CSV."""

import csv
import os
import re
import tempfile
import urllib.parse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._io import DEFECTS_ALONE, Input
from ._library import warn


def quoted(name: Any) -> str:
    """A name from Python may hold what one in a file or a config cannot, such as a blank or a colon."""
    return re.sub(
        r"""[\s,:;#%"'=]|^@|^[-+](?![\d.])""", lambda found: urllib.parse.quote(found[0], safe=""), str(name).strip()
    )


def names_of(texts: NDArray[Any]) -> NDArray[Any]:
    return np.array([urllib.parse.unquote(text) for text in texts], object)


def fixed_as_text(fixed: Mapping[Any, float]) -> str:
    entries = []
    for key, value in fixed.items():
        name, *charge = key.split() if isinstance(key, str) else key
        entries.append(f"{' '.join([quoted(name), *map(str, charge)])}: {float(value)!r}")
    return ", ".join(entries)


def _cell(value: Any, spelled: Callable[[Any], str]) -> str:
    if value is None or str(value).strip() in ("nan", "<NA>"):
        return ""
    return repr(float(value)) if isinstance(value, float | np.floating) else spelled(value)


def write_table(path: Path, table: Any, spelled: Callable[[Any], str] = quoted) -> None:
    """A column of one value stands for all rows."""
    columns = {title: np.asarray(table[title], object) for title in table}
    rows = max((column.size for column in columns.values()), default=0)
    for title, column in columns.items():
        if column.shape not in ((), (rows,)):
            raise ValueError(f"column {title!r} has shape {column.shape}, and the table has {rows} rows")
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(quoted, columns))
        cells = ([_cell(value, spelled) for value in np.broadcast_to(column, rows)] for column in columns.values())
        writer.writerows(zip(*cells, strict=True))


def _in_terms_of_rows(message: str, folder: str) -> str:
    """For a table that was no file: its first row is number 0, and is on line 2."""
    if folder not in message:
        return message
    message = re.sub(
        r"line (\d+)", lambda found: f"row {int(found[1]) - 2}" if int(found[1]) > 1 else "heading", message
    )
    return urllib.parse.unquote(re.sub(rf"{re.escape(folder)}/(\w+)\.csv", r"the \1,", message))


def _potential_settings(potentials: Any) -> dict[str, Any]:
    if isinstance(potentials, str | os.PathLike):
        return {"potentials.file": potentials}
    settings = {}
    for element in potentials:
        values = np.array(potentials[element], float, ndmin=1)
        if values.ndim > 1:
            raise ValueError(f"the potential of {element} must be a number or a list, and has shape {values.shape}")
        settings[f"potentials.{quoted(element)}"] = values
    return settings


def _as_file(table: Any, path: Path, spelled: Callable[[Any], str]) -> Any:
    if table is None or isinstance(table, str | os.PathLike):
        return table
    write_table(path, table, spelled)
    return path


def open_defects(table: Any, phases: Any, potentials: Any, settings: Mapping[str, Any]) -> Input:
    """Each of the first three is a path, or has columns by title. A setting of None is left out."""
    if isinstance(phases, Mapping) and "formula" not in phases:
        phases = {"formula": list(phases), "energy": list(phases.values())}
    with tempfile.TemporaryDirectory() as folder:
        files = {
            "defects.file": _as_file(table, Path(folder, "defects.csv"), quoted),
            "potentials.phases": _as_file(phases, Path(folder, "phases.csv"), str),
        }
        given = {key: value for key, value in {**settings, **files}.items() if value is not None}
        try:
            opened = Input(given | _potential_settings(potentials), DEFECTS_ALONE)
        except ValueError as error:
            raise ValueError(_in_terms_of_rows(str(error), folder)) from None
    for line in opened.warnings():
        warn(_in_terms_of_rows(line, folder))
    return opened
