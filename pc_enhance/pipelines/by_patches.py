"""The PUFM authors' networks from end to end."""

import torch
from torch import Tensor

from pc_enhance.backends.base import Backend
from pc_enhance.config import UpsampleConfig
from pc_enhance.models.pufm.patches import upsample
from pc_enhance.models.pufm.unet_graph import PufmGraph
from pc_enhance.ops.points import nearest_neighbours
from pc_enhance.pipelines.without_beams import WithoutBeams


class ByPatches(WithoutBeams):
    #: One patch.
    live_budget = 256
    overhead = 128

    def __init__(self, backend: Backend, config: UpsampleConfig, graph: PufmGraph) -> None:
        super().__init__(backend, config)
        # A back end runs one size of cloud, so whole clouds go through plain PyTorch.
        self._whole = graph.to(backend.device) if config.whole_cloud else None

    @torch.no_grad()
    def as_published(self, xyz: Tensor) -> Tensor:
        """(N, 3) -> (ratio N, 3), in which the measured points have moved too."""
        points, whole = self._backend.upload(xyz)[None], self._config.whole_cloud
        (dense,) = self._backend.download(upsample(self._sample, points, self._config.ratio, whole))
        return dense[0]

    def _sample(self, midpoints: Tensor) -> Tensor:
        if self._whole:
            return self._whole(midpoints)[0]
        return self._backend({"midpoints": midpoints})["points"]

    def _generate(
        self, xyz: Tensor, sources: Tensor, camera: Tensor | None, steps: int
    ) -> tuple[Tensor, Tensor]:
        dense = self.as_published(xyz)
        nearest = nearest_neighbours(xyz[None], dense[None], 1).flatten()
        # The measured points take the place of the points that are closest to them.
        gap = (dense - xyz[nearest]).norm(dim=1).where(torch.isin(nearest, sources), -1)
        kept = gap.topk(len(sources) * (self._config.ratio - 1)).indices.sort().values
        return dense[kept], nearest[kept]
