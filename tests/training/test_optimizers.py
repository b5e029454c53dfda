import pytest
import torch

from pc_enhance.models.mlp import mlp
from pc_enhance.training.optimizers import build_optimizers, take_step
from pc_enhance.training.recipe import load_recipe

pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")


def muon_steps(cpu_has_bfloat16):
    """How two steps change a hidden layer, Muon's momentum, and the types that it multiplied."""
    torch.manual_seed(0)
    net = mlp(32, 48)
    weight, start = net[0].weight, net[0].weight.detach().clone()
    muon, _ = build_optimizers(net, load_recipe("lidar_simulated"))
    with torch.profiler.profile(record_shapes=True) as profile:
        for _ in range(2):
            weight.grad = torch.randn_like(weight)
            take_step(muon, 0.01, cpu_has_bfloat16)
    types = {event.input_dtypes[0] for event in profile.events() if event.name == "aten::addmm"}
    return weight.detach() - start, muon.state[weight]["momentum_buffer"], types


def test_muon_takes_the_same_step_in_float32_where_bfloat16_is_emulated():
    change, momentum, types = muon_steps(cpu_has_bfloat16=False)
    usual_change, usual_momentum, usual_types = muon_steps(cpu_has_bfloat16=True)
    assert (types, usual_types) == ({"float"}, {"c10::BFloat16"})
    assert (change - usual_change).norm() < 0.05 * usual_change.norm()
    assert torch.equal(momentum, usual_momentum)
