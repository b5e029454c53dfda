"""A network and its loss under DistributedDataParallel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from pc_enhance.training import team

#: (batch, generator) -> the "loss", and figures to watch
Objective = Callable[[Any, torch.Generator], dict[str, Tensor]]


class _Scored(nn.Module):
    """A loss calls its network several times, and DistributedDataParallel must see one call."""

    def __init__(self, net: nn.Module, loss: Callable[..., dict[str, Tensor]]) -> None:
        super().__init__()
        self.net, self.loss = net, loss

    def forward(self, batch: Any, generator: torch.Generator) -> dict[str, Tensor]:
        return self.loss(self.net, batch, generator)


def shared_objective(net: nn.Module, loss: Callable[..., dict[str, Tensor]]) -> Objective:
    """`loss` of (net, batch, generator), with its gradients averaged over the team."""
    if team.size() == 1:
        return partial(loss, net)
    for layer in net.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.forward = partial(_normalised, layer)  # type: ignore[method-assign]
    # A static graph may have layers that get no gradient, as long as they never do.
    return nn.parallel.DistributedDataParallel(_Scored(net, loss), static_graph=True)


class _TeamMean(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, value: Tensor) -> Tensor:
        return team.total(value) / team.size()

    @staticmethod
    def backward(_: Any, gradient: Tensor) -> Tensor:
        return team.total(gradient) / team.size()


def _normalised(layer: Any, features: Tensor) -> Tensor:
    """Batch normalisation over the whole team's batch. torch's SyncBatchNorm needs a GPU."""
    if not layer.training:
        return type(layer).forward(layer, features)
    values, axes = features.float(), [0, *range(2, features.ndim)]
    mean = _TeamMean.apply(values.mean(axes, keepdim=True))
    variance = _TeamMean.apply((values - mean).square().mean(axes, keepdim=True))
    with torch.no_grad():
        count = team.size() * values.numel() / mean.numel()
        layer.running_mean.lerp_(mean.flatten(), layer.momentum)
        layer.running_var.lerp_(variance.flatten() * count / (count - 1), layer.momentum)
        layer.num_batches_tracked += 1
    scale = layer.weight.view_as(mean) * (variance + layer.eps).rsqrt()
    return ((values - mean) * scale + layer.bias.view_as(mean)).to(features.dtype)
