"""Rewrites a Graph's layers for inference in PyTorch: lower precision and fused ReLUs."""

import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from pc_enhance.backends.base import TensorFunction, Tensors
from pc_enhance.backends.traced import Traced
from pc_enhance.models.graph import Graph

_LOWERED = (nn.Conv1d, nn.Conv2d, nn.MultiheadAttention)
_KEPT_IN_FLOAT32 = (nn.LayerNorm, nn.GroupNorm)


class FusedLinear(nn.Module):
    """A linear layer that computes in `dtype`, with the ReLU after it if there is one."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, relu: bool) -> None:
        super().__init__()
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.weight = layer.weight.detach().to(dtype)
        bias = self.weight.new_zeros(self.out_features) if layer.bias is None else layer.bias
        self.bias = bias.detach().to(dtype)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        rows = x.to(self.weight.dtype).reshape(-1, self.in_features)
        return self._multiply(rows).view(*x.shape[:-1], self.out_features)

    def _multiply(self, rows: Tensor) -> Tensor:
        product = torch._addmm_activation if self.relu else torch.addmm
        return product(self.bias, rows, self.weight.t())


class OneDnnLinear(FusedLinear):
    """The same through oneDNN, with the weights laid out once for its kernels."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype, relu: bool) -> None:
        super().__init__(layer, dtype, relu)
        self.packed = torch.ops.mkldnn._reorder_linear_weight(self.weight, 1024)

    def _multiply(self, rows: Tensor) -> Tensor:
        # The tracer cannot record the operation's list argument, but it can record a script.
        linear = torch.jit.script(_onednn_linear) if torch.jit.is_tracing() else _onednn_linear
        return linear(rows, self.packed, self.bias, "relu" if self.relu else "none")


def _onednn_linear(rows: Tensor, weight: Tensor, bias: Tensor, activation: str) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, activation, [], "")


def private_copy(graph: Graph) -> Graph:
    """A copy on the CPU, set up for inference, so that the caller's module stays as it is."""
    return copy.deepcopy(graph).cpu().eval().requires_grad_(False)


def for_inference(
    graph: Graph,
    device: torch.device,
    dtype: torch.dtype,
    linear: type[FusedLinear] = FusedLinear,
    traced: bool = False,
) -> TensorFunction:
    """Return `graph`'s function, on a copy whose linear and convolution layers use `dtype`.

    Activations stay in `dtype` until they meet float32, as under autocast. Autocast itself would
    also round the coordinates in any matrix product, and would cast the weights on every call.
    """
    network = private_copy(graph).to(device)
    for module in list(network.modules()):
        if isinstance(module, _LOWERED):
            _compute_in(module.to(dtype), dtype)
        elif isinstance(module, _KEPT_IN_FLOAT32):
            _compute_in(module, torch.float32)
        else:
            _replace_linear_layers(module, dtype, linear)

    def run(*inputs: Tensor) -> Tensors:
        return tuple(out.float() if out.is_floating_point() else out for out in network(*inputs))

    if not traced:
        return run
    packed = (layer.packed for layer in network.modules() if isinstance(layer, OneDnnLinear))
    return Traced(run, tuple(packed))


def _replace_linear_layers(
    parent: nn.Module, dtype: torch.dtype, linear: type[FusedLinear]
) -> None:
    # Not named_children, which lists a layer that is used twice only once.
    children = list(parent._modules.items())
    in_order = type(parent).forward is nn.Sequential.forward
    for (name, child), (next_name, follower) in zip(
        children, [*children[1:], ("", None)], strict=False
    ):
        if type(child) is nn.Linear:
            relu = in_order and type(follower) is nn.ReLU
            setattr(parent, name, linear(child, dtype, relu))
            if relu:
                setattr(parent, next_name, nn.Identity())


def _compute_in(module: nn.Module, dtype: torch.dtype) -> None:
    module.register_forward_pre_hook(partial(_cast_arguments, dtype), with_kwargs=True)


def _cast_arguments(
    dtype: torch.dtype, _: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    def cast(x: Any) -> Any:
        return x.to(dtype) if isinstance(x, Tensor) and x.is_floating_point() else x

    return tuple(map(cast, arguments)), {name: cast(x) for name, x in keywords.items()}
