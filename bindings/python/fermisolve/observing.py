"""Sums over a solved system's levels, with data of the caller's for each."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import prepare
from ._arrays import HOST
from ._batches import HostProblem
from ._library import POINTWISE, number_of
from ._structures import Channel, Observable


def observe(
    levels: ArrayLike, electrons: Any, channel: ArrayLike, function: str = "occupation", **options: Any
) -> NDArray[Any]:
    """Solves each system, and gives the sum over its levels of weight * function * channel.

    The channel has the levels' shape and up to two further axes, such as one of orbitals. The result has the systems'
    shape and those axes. With f a level's occupation and e its energy, the functions are "occupation" f, "vacancy"
    1 - f, "energy" f e, "response" -df/de, and "first_moment" and "second_moment", which multiply that by (e - mu) and
    its square. It takes host arrays, the keywords of `solve` and a given `mu`, but no sweep or mesh.
    """
    levels = np.asanyarray(levels)
    prepared = prepare(levels, electrons, **options)
    if prepared.arrays is not HOST:
        raise ValueError("observe takes NumPy arrays; backend='gpu' solves those on a GPU")
    values = np.ascontiguousarray(channel, float)
    entries = values.shape[levels.ndim :]
    if values.shape[: levels.ndim] != levels.shape or len(entries) > 2:
        raise ValueError(
            f"a channel of shape {values.shape} must have the levels' {levels.shape} and up to two more axes"
        )

    record = Channel(name=b"channel", values=HOST.address(values))
    record.shape.rank = len(entries)
    record.shape.lengths[: len(entries)] = entries
    observable = Observable(name=b"observed", channel=b"channel", function=number_of("function", function, POINTWISE))
    held = HostProblem(prepared.request, prepared.batch)
    held.problem.channels = ctypes.addressof(record)
    held.problem.channel_count = 1
    held.problem.observables = ctypes.addressof(observable)
    held.problem.observable_count = 1
    return held.solve(prepared.batch.systems(), {"observed": entries})["observed"]
