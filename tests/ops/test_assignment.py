import pytest
import torch
from scipy.optimize import linear_sum_assignment

from pc_enhance.ops.assignment import auction, earth_movers_pairs

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def least(costs):
    return float(costs[linear_sum_assignment(costs)].sum())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("count", [1, 2, 7, 40])
@pytest.mark.parametrize("with_ties", [False, True])
def test_a_finished_auction_is_within_epsilon_of_the_exact_assignment(device, count, with_ties):
    costs = torch.rand(3, count, count, generator=torch.Generator().manual_seed(count))
    costs = (3 * costs).round() if with_ties else costs
    for own, items in zip(costs, auction(costs.to(device), 1e-3, 10**6).cpu(), strict=True):
        assert sorted(items.tolist()) == list(range(count))
        assert own[torch.arange(count), items].sum() <= least(own) + count * 1e-3


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("nearest", [None, 24])
def test_the_papers_hundred_rounds_come_close(device, nearest):
    start, end = torch.rand(2, 2, 400, 3, generator=torch.Generator().manual_seed(0))
    pairs = earth_movers_pairs(start.to(device), end.to(device), 0.01, 100, nearest).cpu()
    for costs, items in zip(torch.cdist(start, end), pairs, strict=True):
        assert len(items.unique()) >= 0.97 * len(items)
        assert float(costs[torch.arange(400), items].sum()) == pytest.approx(least(costs), rel=0.06)


def test_a_shuffle_is_undone():
    generator = torch.Generator().manual_seed(0)
    start, order = (
        torch.rand(1, 100, 3, generator=generator),
        torch.randperm(100, generator=generator),
    )
    assert torch.equal(earth_movers_pairs(start, start[:, order], 0.01, 100)[0], order.argsort())
