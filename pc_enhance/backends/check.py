"""Compares a back end with plain float32 PyTorch on the CPU."""

import torch
from torch import Tensor

from pc_enhance.backends.base import Backend
from pc_enhance.backends.layers import private_copy
from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph

#: The error allowed, as a share of an output's root mean square. That of float32 admits TF32.
TOLERANCES = {"float32": 0.005, "float16": 0.02, "bfloat16": 0.08}
#: Rounding may flip a choice between near neighbours, so this share of values may be further off.
_OUTLIERS = 0.02
_MOST_ROWS = 256


@torch.no_grad()
def check_backend(backend: Backend, graph: Graph) -> float:
    """Return the back end's relative error on a small fixed input, or raise if it is too large."""
    inputs = graph.example_inputs(max(2, min(graph.cpu_chunk, graph.buckets[0], _MOST_ROWS)))
    expected = private_copy(graph)(*(inputs[name] for name in graph.input_names))
    # Other rows first: a replay that ignored its input would otherwise pass.
    backend({name: tensor.flip(0) for name, tensor in inputs.items()})
    outputs = graph.in_order_of(backend.download(*backend(inputs).values()), expected)

    errors = dict(zip(graph.output_names, map(relative_error, outputs, expected), strict=True))
    worst = max(errors, key=errors.__getitem__)
    allowed = TOLERANCES[backend.precision]
    if errors[worst] > allowed:
        remedy = "another back end" if backend.precision == "float32" else "precision=float32"
        raise BackendError(
            f"its output {worst!r} differs from the CPU's by {errors[worst]:.1%} in "
            f"{backend.precision}, where {allowed:.1%} is allowed; try {remedy}"
        )
    return errors[worst]


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """The error that all but a few values stay within, over the size of `expected`."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return torch.inf
    errors = (actual.double() - expected.double()).abs().flatten()
    if not errors.isfinite().all():
        return torch.inf
    error = errors.kthvalue(len(errors) - int(_OUTLIERS * len(errors))).values
    # An index or a flag is right or wrong, whatever its size.
    size = expected.double().square().mean().sqrt() if expected.is_floating_point() else 1
    return float(error / size) if error else 0.0
