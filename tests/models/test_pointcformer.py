import itertools

import pytest
import torch

from pc_enhance import load_model
from pc_enhance.errors import ConfigError
from pc_enhance.models.pointcformer.config import (
    PCN,
    SHAPENET_55,
    PointCFormerConfig,
    VehicleConfig,
)
from pc_enhance.models.pointcformer.local import (
    EdgeLinear,
    feature_relation,
    pool,
    spatial_relation,
)
from pc_enhance.models.pointcformer.network import PointCFormer
from pc_enhance.models.weights import weight_file_bytes
from pc_enhance.ops.points import gather_points


def small(**changes):
    torch.manual_seed(0)
    return PointCFormer(PointCFormerConfig(**dict(VehicleConfig()) | {"context": 0} | changes))


def clouds(count=2, points=256):
    return torch.rand(count, points, 3, generator=torch.Generator().manual_seed(0)) - 0.5


def test_the_papers_network_has_the_papers_size():
    with torch.device("meta"):
        count = sum(parameter.numel() for parameter in PointCFormer(PCN).parameters())
    assert count == pytest.approx(33.2e6, rel=0.1)


@pytest.mark.parametrize(
    ("config", "queries", "points"), [(PCN, 512, 16384), (SHAPENET_55, 256, 8192)]
)
def test_the_papers_networks_give_the_papers_shapes(config, queries, points):
    with torch.device("meta"):
        out = PointCFormer(config)(torch.empty(3, 2048, 3), noise=torch.empty(3, 64, 3))
    assert (out.coarse.shape, out.dense.shape) == ((3, queries, 3), (3, points, 3))
    assert out.denoised.shape == (3, 64, 32, 3)


def test_the_relations_follow_equations_1_and_2():
    centre = torch.tensor([1.0, 2.0, 3.0])
    edges = torch.tensor([[0.0, 0, 0], [1, 0, -2], [3, 0, 0], [-4, 1, 1]])
    around = (centre + edges)[None, None]
    assert torch.equal(spatial_relation(centre[None, None], around)[0, 0], edges.abs())
    assert torch.equal(feature_relation(around, 2)[0, 0], (torch.tensor([2, 0, -1]) - edges).abs())


def test_the_split_edge_layer_is_a_layer_over_edge_and_centre():
    layer, features = EdgeLinear(3, 5), clouds(1, 6)
    neighbours = torch.tensor([[[0, 3, 4], [1, 5, 2]]])
    centres = features[:, :2, None].expand(-1, -1, 3, -1)
    joined = torch.cat([gather_points(features, neighbours) - centres, centres], 3)
    weight = torch.cat([layer.neighbour.weight, layer.neighbour.weight + layer.centre.weight], 1)
    expected = joined @ weight.T + layer.centre.bias
    torch.testing.assert_close(layer(features, features[:, :2], neighbours), expected)
    torch.testing.assert_close(
        layer.pooled(features, features[:, :2], neighbours), expected.amax(2)
    )


@pytest.mark.parametrize("shape", [(2, 5, 4), (2, 3, 5, 4)])
def test_pooling_is_the_same_in_training(shape):
    values = torch.randn(shape, requires_grad=True)
    assert torch.equal(pool(values), pool(values.detach()))


@pytest.mark.parametrize("switches", list(itertools.product([False, True], repeat=3)))
def test_each_row_of_table_5_has_its_own_modules_and_all_of_them_learn(switches):
    local, attention, correction = switches
    net = small(
        spatial_relation=local,
        feature_relation=local,
        global_attention=attention,
        correction=correction,
        input_candidates=32,
    )
    names = " ".join(name for name, _ in net.named_parameters())
    parts = ("contribution", "extractor.stages.attentions", "correction")
    assert tuple(part in names for part in parts) == switches
    net(clouds()).dense.square().sum().backward()
    idle = [name for name, p in net.named_parameters() if p.grad is None or not p.grad.any()]
    assert all("ranker" in name for name in idle)


def test_denoising_queries_and_other_rows_leave_a_completion_unchanged():
    net, points = small(input_candidates=32), clouds()
    alone = net(points[:1]).dense
    torch.testing.assert_close(net(points, noise=torch.randn(2, 4, 3)).dense[:1], alone)


@pytest.mark.parametrize(
    "change", [{"queries": 500}, {"heads": 5}, {"input_points": 512}, {"trend_neighbours": 16}]
)
def test_sizes_that_do_not_fit_are_refused(change):
    with pytest.raises(ConfigError, match=next(iter(change))):
        PointCFormerConfig.checked(**change)


def test_a_weight_file_keeps_its_kind_and_switches(tmp_path):
    net = small(correction=False)
    (tmp_path / "net.safetensors").write_bytes(weight_file_bytes(net))
    loaded = load_model(tmp_path / "net.safetensors")
    assert loaded.config == net.config
    torch.testing.assert_close(loaded(clouds()).dense, net(clouds()).dense)
    assert type(load_model("vehicle").config) is VehicleConfig
