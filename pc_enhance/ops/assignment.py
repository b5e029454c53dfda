"""One-to-one assignment by Bertsekas's auction: batched torch code, for any device."""

import torch
from torch import Tensor

from pc_enhance.ops.points import gather_points, nearest_neighbours


@torch.no_grad()
def auction(costs: Tensor, epsilon: float, rounds: int, offered: Tensor | None = None) -> Tensor:
    """(B, N, K) costs -> (B, N): the item, of N, that each bidder gets.

    `offered` (B, N, K) names the items that the costs are for; without it K = N. Once everyone
    has an item, the total cost is within N epsilon of the least. A bidder that has none after
    `rounds` takes the one that it would bid for, so a few items may be shared.
    """
    batch, count, choices = costs.shape
    device = costs.device
    if offered is None:
        offered = torch.arange(count, device=device).expand(batch, count, choices)
    if choices == 1:
        return offered[..., 0]
    first = count * torch.arange(batch, device=device)[:, None]
    costs, offered = costs.flatten(0, 1), (offered + first[..., None]).flatten(0, 1)
    prices = costs.new_zeros(batch * count)
    owner = torch.full((batch * count,), -1, device=device)
    wanted = torch.empty_like(owner)
    waiting = torch.arange(batch * count, device=device)
    for _ in range(rounds):
        items = offered.index_select(0, waiting)
        paid = costs.index_select(0, waiting) + prices.take(items)
        best, place = paid.min(1, keepdim=True)
        second = paid.scatter_(1, place, torch.inf).amin(1)
        item = items.gather(1, place)[:, 0]
        wanted[waiting] = item
        bid = prices[item] + (second - best[:, 0]) + epsilon
        prices.scatter_reduce_(0, item, bid, "amax")
        before = owner[item]
        owner.index_fill_(0, item, -1)
        owner.scatter_reduce_(0, item, waiting.where(bid >= prices[item], -1), "amax")
        # Each winner's place in the queue goes to the bidder that it displaced, if any.
        waiting = before.where(owner[item] == waiting, waiting)
        waiting = waiting[waiting >= 0]
        if not len(waiting):
            break
    return wanted.view(batch, count) - first


@torch.no_grad()
def earth_movers_pairs(
    start: Tensor, end: Tensor, epsilon: float, rounds: int, nearest: int | None = None
) -> Tensor:
    """(B, N, 3) twice -> (B, N): the order of `end` that lies least far from `start` in sum.

    With `nearest`, a point bids only for so many neighbours, which takes time linear in N.
    """
    if nearest is None:
        costs = torch.cdist(start, end, compute_mode="donot_use_mm_for_euclid_dist")
        return auction(costs, epsilon, rounds)
    offered = nearest_neighbours(end, start, nearest)
    costs = (gather_points(end, offered) - start[:, :, None]).norm(dim=3)
    return auction(costs, epsilon, rounds, offered)
