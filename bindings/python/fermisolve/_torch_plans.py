"""Plain CPU tensors through a plan, since for a few levels an operator's dispatch takes longer than the solve."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._call import DIAGNOSES
from ._derivatives import LIFTED_MU, WARM, Rule
from ._plans import PLAIN_TYPES, Plan
from ._torch_arrays import is_plain
from ._torch_gradient import MONOTONE, Solved, backward, output_names, save
from .results import Result

_TENSORS = (Tensor, torch.nn.Parameter)
_FLOATS = (torch.float64, torch.float32)


def _outputs(plan: Plan, values: list[Any]) -> dict[str, Any]:
    table, occupations = plan.run(*values)
    outputs = {"status": torch.from_numpy(table[0, ...].view(np.int64))}
    for row in range(len(DIAGNOSES), len(table)):
        outputs[plan.request.columns[row]] = torch.from_numpy(table[row, ...])
    if occupations is not None:
        outputs["occupations"] = torch.from_numpy(occupations)
    return outputs


class _Planned(torch.autograd.Function):
    """Takes the tensors or floats of `_torch_gradient.INPUTS`, the plan, and the values that it runs on."""

    @staticmethod
    def forward(ctx: Any, *given: Any) -> tuple[Tensor, ...]:
        *inputs, plan, values = given
        request = plan.request
        results = _outputs(plan, values)
        results["condition"] = torch.zeros_like(results["status"])  # a monotone smearing's mu is a root
        results[LIFTED_MU] = results["mu"].clone()
        names = output_names(request.columns, request.occupations)
        outputs = tuple(results[name] for name in names)
        rule = Rule("", request.smearing, request.order, mu_given=False, warmth=WARM)
        weight = 1.0 if isinstance(inputs[1], Tensor) else inputs[1]
        save(ctx, Solved(names, rule, weight, None, request.threads), inputs, outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        return *backward(ctx, cotangents), None, None


def solve_planned(find_plan: Callable[[Any, Any], Plan | None], *given: Any) -> Result[Any] | None:
    """Takes the arguments of `Plan.run`, and returns None unless a plan suits them."""
    if not is_plain(given[0]):
        return None
    values = []
    needs_gradient = False
    for value in given:
        if type(value) in _TENSORS and value.is_cpu and value.dtype in _FLOATS:
            needs_gradient |= value.requires_grad
            values.append(value.numpy(force=True) if value.ndim else value.item())
        elif type(value) in PLAIN_TYPES:
            values.append(value)
        else:
            return None
    levels, weights, electrons, excess, width, guess = values
    if type(levels) is not np.ndarray or np.ndarray in (type(excess), type(width), type(guess)):
        return None
    plan = find_plan(levels, weights)
    if not plan or (type(electrons) is np.ndarray and (levels.ndim == 1 or electrons.shape != plan.batch.systems())):
        return None
    if not (needs_gradient and torch.is_grad_enabled()):
        return plan.result_of(_outputs(plan, values))

    request = plan.request
    has_same_shapes = levels.shape == plan.batch.levels.shape and np.shape(weights) == np.shape(plan.batch.weights)
    if request.smearing not in MONOTONE or not width > 0 or not has_same_shapes:
        return None
    if isinstance(given[1], Tensor) and not given[1].ndim:
        return None
    inputs = [own if isinstance(own, Tensor) else float(own or 0) for own in given[:5]]
    if weights is None:
        inputs[1] = 1.0
    if plan.kT_scale != 1:
        inputs[4] = (inputs[4].double() if isinstance(inputs[4], Tensor) else inputs[4]) * plan.kT_scale
    outputs = _Planned.apply(*inputs, math.nan, math.nan, plan, values)
    results = dict(zip(output_names(request.columns, request.occupations), outputs, strict=True))
    del results["condition"], results[LIFTED_MU]
    return plan.result_of(results)
