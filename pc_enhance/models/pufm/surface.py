"""The `surface` network: a new point's velocity, from the points around it.

It sees offsets in the local tangent frame, over the local spacing, so it knows neither the
cloud's pose nor its scale, and there are no patches to leave seams between.
"""

from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn

from pc_enhance.config import Settings
from pc_enhance.models.mlp import mlp
from pc_enhance.models.pufm.local_frames import TINY, dot, into_frame, out_of_frame, tangent_frame

#: The neighbours that a new point sees: measured ones, and any of the cloud as it is now.
MEASURED, CURRENT = 16, 12
_BANDS = 3
_FEATURES = 5 * MEASURED + 4 * CURRENT + 2 * 4 * _BANDS + 4


class SurfaceConfig(Settings):
    widths: tuple[int, ...] = Field(default=(192, 192, 192, 128), min_length=1, max_length=16)


class SurfaceNet(nn.Module):
    def __init__(self, config: SurfaceConfig) -> None:
        super().__init__()
        self.config = config
        self.layers = mlp(_FEATURES, *config.widths, 4 + MEASURED + CURRENT)
        cast(nn.Linear, self.layers[-1]).weight.data *= 0.1

    def forward(self, measured: Tensor, current: Tensor, stage: Tensor) -> tuple[Tensor, Tensor]:
        """The velocity (R, 3), and the logit (R,) that the point ends on the surface.

        measured  (R, MEASURED, 4)  offsets to the nearest measured points, and their spacing
        current   (R, CURRENT, 3)   offsets to the nearest points, measured or new
        stage     (R, 3)            the fields of `Step`
        """
        measured, current = (part.permute(2, 1, 0).contiguous() for part in (measured, current))
        t, steps, ratio = stage.T
        with torch.no_grad():
            distance = dot(measured, measured).sqrt()
            scale = distance.mean(0) + TINY
            distance, far = distance / scale, measured[:3] / scale
            frame = tangent_frame(far, 1 / (0.3 + distance * distance).square(), far[:, 0])
            spacing = (measured[3] / scale + 0.05).log()
        fineness = ratio.sqrt()
        far = into_frame(frame / scale, measured[:3])
        near = into_frame(frame * (fineness / scale), current)
        features = [*_describe(far), *_describe(near), spacing]
        features.append(torch.stack([2 * t - 1, (t == 0).float(), 3 / steps - 1, 4 / fineness - 2]))
        out = self.layers(torch.cat(features).T).float().T.contiguous()

        # Weighing the neighbours follows a surface more closely than regressing a height does.
        pull, push = out[4 : 4 + MEASURED], out[4 + MEASURED :]
        local = 0.3 * out[:3] + 0.3 * (far * pull).sum(1) + 0.3 * (near * push).sum(1) / fineness
        return (out_of_frame(frame, local) * scale).T, 3 * out[3]


def _describe(offsets: Tensor) -> list[Tensor]:
    """Each neighbour, then their mass and moment at three reaches, whatever their order."""
    squared = dot(offsets, offsets)
    # Heights are small beside the spacing, yet they are what matters most.
    height = offsets[2] * (offsets[2].detach().abs() * 0.3 + 0.03).rsqrt()
    parts = [1.5 * offsets[0], 1.5 * offsets[1], height, 3 * (squared + 1e-4).sqrt() - 3]
    weight = (-2 * squared).exp()
    for band in range(_BANDS):
        gain = 1 + band
        parts += [gain**2 * (offsets * weight).sum(1), gain * weight.sum(0)[None] / 2 - 1]
        weight = weight * weight * weight
    return parts
