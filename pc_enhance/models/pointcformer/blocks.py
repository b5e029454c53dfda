"""Transformer blocks, with the layer norm first."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, scaled_dot_product_attention

from pc_enhance.models.mlp import mlp
from pc_enhance.models.pointcformer.local import SLOPE, EdgeLinear


def gelu_mlp(*widths: int) -> nn.Sequential:
    return mlp(*widths, activation=nn.GELU)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.is_cuda:
        return scaled_dot_product_attention(query, key, value)
    # On a CPU the fused kernel is slower at these sizes: 7 times in 16-bit training.
    return (query @ key.transpose(2, 3) * query.shape[3] ** -0.5).softmax(3) @ value


class Attention(nn.Module):
    """With `local`, a graph branch over each query's nearest keys runs beside the attention."""

    def __init__(self, width: int, heads: int, local: bool = False) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.query = nn.Linear(width, width, bias=False)
        self.key_value = nn.Linear(width, 2 * width, bias=False)
        self.out = nn.Linear(width, width)
        if local:
            self.edges, self.merge = EdgeLinear(width, width), nn.Linear(2 * width, width)

    def forward(self, queries: Tensor, keys: Tensor, neighbours: Tensor | None = None) -> Tensor:
        key, value = self._split(self.key_value(keys), 2 * self.heads).chunk(2, 1)
        query = self._split(self.query(queries), self.heads)
        seen = self.out(_attend(query, key, value).transpose(1, 2).flatten(2))
        if neighbours is None:
            return seen
        near = leaky_relu(self.edges.pooled(keys, queries, neighbours), SLOPE)
        return self.merge(torch.cat([seen, near], 2))

    def _split(self, x: Tensor, heads: int) -> Tensor:
        return x.reshape(-1, x.shape[1], heads, self.head_width).transpose(1, 2)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm, self.attention = nn.LayerNorm(width), Attention(width, heads)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        return x + self.attention(normed, normed)


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.layers = nn.LayerNorm(width), gelu_mlp(width, 2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(self.norm(x))


class DecoderBlock(nn.Module):
    """Only the first `real` queries are keys, so that no query sees a denoising one."""

    def __init__(self, width: int, heads: int, real: int, local: bool) -> None:
        super().__init__()
        self.real = real
        self.own_norm, self.query_norm, self.memory_norm = (nn.LayerNorm(width) for _ in range(3))
        self.own, self.cross = Attention(width, heads, local), Attention(width, heads, local)
        self.feed_forward = FeedForward(width)

    def forward(
        self, x: Tensor, memory: Tensor, near: Tensor | None = None, cross: Tensor | None = None
    ) -> Tensor:
        normed = self.own_norm(x)
        x = x + self.own(normed, normed[:, : self.real], near)
        x = x + self.cross(self.query_norm(x), self.memory_norm(memory), cross)
        return self.feed_forward(x)


class JoinedLinear(nn.Module):
    """A linear map of (a cloud's vector, a token), split so that the vector's part runs once."""

    def __init__(self, shared: int, own: int, outputs: int) -> None:
        super().__init__()
        self.shared, self.own = nn.Linear(shared, outputs), nn.Linear(own, outputs, bias=False)

    def forward(self, vector: Tensor, tokens: Tensor) -> Tensor:
        return self.shared(vector)[:, None] + self.own(tokens)
