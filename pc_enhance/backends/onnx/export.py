"""Traces a Graph into ONNX."""

import inspect
import io
import warnings
from typing import Any

import onnx
import torch

from pc_enhance.backends.layers import private_copy
from pc_enhance.backends.onnx.half import lower_to_half
from pc_enhance.backends.onnx.nodes import OPSET, register_plugin_nodes
from pc_enhance.errors import BackendError
from pc_enhance.models.graph import Graph


def export_onnx(graph: Graph, half: bool) -> onnx.ModelProto:
    """`graph` with a dynamic batch and plugin nodes. Equal graphs give equal bytes."""
    register_plugin_nodes()
    example = graph.example_inputs(2)
    # The tracing exporter is the one that JetPack's torch has too, and it is quick.
    options: dict[str, Any] = {}
    if "dynamo" in inspect.signature(torch.onnx.export).parameters:
        options["dynamo"] = False
    file: Any = io.BytesIO()
    try:
        # With gradients on, attention layers avoid their fused kernels, which ONNX lacks.
        with warnings.catch_warnings(), torch.enable_grad():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                private_copy(graph).requires_grad_(),
                tuple(example[name] for name in graph.input_names),
                file,
                input_names=list(graph.input_names),
                output_names=list(graph.output_names),
                dynamic_axes={
                    name: {0: "batch"} for name in (*graph.input_names, *graph.output_names)
                },
                opset_version=OPSET,
                **options,
            )
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise BackendError(f"{type(graph).__name__} cannot be exported: {cause}") from error
    model = onnx.load_from_string(file.getvalue())
    if half:
        lower_to_half(model)
    return model
