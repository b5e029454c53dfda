import math
import shlex
from functools import partial

import numpy as np
import pytest
import torch

from pc_enhance import Upsampler, load_model
from pc_enhance.cli.main import main
from pc_enhance.errors import CloudError
from pc_enhance.io.files import write_points
from pc_enhance.io.sources import open_source
from pc_enhance.models.pufm.lidar import HIT
from pc_enhance.models.weights import weight_file_bytes
from pc_enhance.simulation.room import room_scan
from pc_enhance.training import adapting, holding, trainer
from pc_enhance.training.recipe import LidarRecipe
from pc_enhance.training.splitting import split
from pc_enhance.training.verdict import Verdict, judge
from pc_enhance.training.withheld import DenseScan

BRIEF = {"scans_per_round": 3, "columns_per_scan": 1800, "batch": 600, "held_batch": 120}


def room(number):
    """Another size of room each time, marked with its number."""
    scan = room_scan(32, 300, number)
    for axis in "xyz":
        scan[axis] *= 1 + 0.06 * number
    scan["intensity"][0] = number
    return scan


def record(folder, numbers):
    for place, number in enumerate(numbers):
        write_points(folder / f"{place:02}.npy", room(number))
    return folder


def numbers(folder):
    with open_source(folder) as source:
        training, validation = split(folder, source, None)
    return [[s.values[3, 0] for s in training], [s.records["intensity"][0] for s in validation]]


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    return record(tmp_path_factory.mktemp("drive"), range(4))


@pytest.fixture
def adapt(drive, tmp_path, monkeypatch, capsys):
    """Runs the command briefly. Returns what it printed, and the model of its launch line."""
    checked = holding.AdaptRecipe.checked
    brief = staticmethod(lambda **given: checked(**given | BRIEF))
    monkeypatch.setattr(holding.AdaptRecipe, "checked", brief)

    def run(*options):
        assert (
            main(["train", *map(str, ["--data", drive, "--out", tmp_path / "a b", *options])]) == 0
        )
        out = capsys.readouterr().out
        return out, shlex.split(out.splitlines()[-1])[-2].removeprefix("model:=")

    return run


def test_validation_frames_come_later_and_show_another_view(tmp_path):
    assert numbers(record(tmp_path, range(10))) == [[0, 1, 2, 3, 4, 5, 6], [8, 9]]
    assert numbers(record(tmp_path, [9, 1, 2, 8, 4, 5, 6, 7, 8, 9]))[0] == [1, 2, 4, 5, 6]
    with pytest.raises(CloudError, match="record while the sensor moves"):
        numbers(record(tmp_path, [1] * 10))


@pytest.mark.parametrize(
    ("f_score", "ghosts", "agreement", "objection"),
    [
        (0.81, 0.32, 0.999, None),
        (0.802, 0.1, 1, "F-score"),
        (math.nan, 0.1, 1, "F-score"),
        (0.9, 0.4, 1, "more ghosts"),
        (0.9, 0.1, 0.97, "whole scans"),
    ],
)
def test_weights_must_be_better_and_hold_their_answers(f_score, ghosts, agreement, objection):
    before, after = ({"f_score": f, "ghost_percent": g} for f, g in [(0.8, 0.3), (f_score, ghosts)])
    found = Verdict(64, 4, before, after, agreement).objection
    assert objection in found if objection else found is None


def shy():
    net = load_model("lidar")
    net.head[-1].bias.data[HIT - 3] -= 9
    return net


def test_a_change_on_whole_scans_is_seen_and_trained_against(drive):
    with open_source(drive) as source:
        frames, start = split(drive, source, None), load_model("lidar")
    same, other = (judge(start, net, frames.validation, 4) for net in (start, shy()))
    assert same.agreement > 0.999 and same.before == same.after
    assert other.agreement < 0.9

    recipe = holding.AdaptRecipe(
        network=start.config, fingerprint="", ratio=4, rounds=1, hold=1, **BRIEF
    )
    corpus = holding.OwnScans(recipe, [DenseScan.of(room(0))], start)
    lesson = corpus.batches(np.random.default_rng(0))[0]
    loss = partial(holding.holding_loss, recipe, batch=lesson, generator=torch.Generator())
    assert loss(start)["drift"] < 1e-4 < 1 < loss(shy())["drift"]


def test_better_weights_are_kept_with_their_launch_line(adapt, tmp_path, monkeypatch, caplog):
    # So brief a run is judged on the withheld beams alone.
    monkeypatch.setattr("pc_enhance.training.verdict.LEAST_AGREEMENT", 0)
    monkeypatch.setitem(BRIEF, "hold", 0)
    (tmp_path / "shy.safetensors").write_bytes(weight_file_bytes(shy()))
    out, model = adapt("--start-from", tmp_path / "shy.safetensors")
    assert "are kept" in out and model == str(tmp_path / "a b/lidar.safetensors")
    assert len(Upsampler(model).run(room(5)).generated) > 2 * len(room(5))

    assert adapt("--start-from", tmp_path / "shy.safetensors") == (out, model)
    assert "resuming after round 4 of 4" in caplog.text


def test_weights_that_are_no_better_are_not_written(adapt, drive, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(BRIEF, "learning_rate", 1e-9)
    monkeypatch.setitem(BRIEF, "rounds", 1)
    out, model = adapt()
    assert "not kept" in out and model == "lidar" and not list(tmp_path.rglob("*.safetensors"))

    other = record(tmp_path / "other", range(1, 5))
    assert main(["train", "--data", str(other), "--out", str(tmp_path / "a b")]) == 1
    assert "other settings (fingerprint)" in capsys.readouterr().err


def test_starting_from_nothing_reads_no_shipped_weights(adapt, tmp_path, monkeypatch, caplog):
    pytest.importorskip("embreex")
    simulated = LidarRecipe(
        network={"widths": [16], "head_width": 16},
        sources=[{"simulate": 1}],
        ratios={4: 1},
        rounds=50,
        **{name: BRIEF[name] for name in ("scans_per_round", "columns_per_scan", "batch")},
    )
    monkeypatch.setattr(adapting, "load_recipe", lambda _: simulated)
    monkeypatch.setattr("pc_enhance.models.weights.SHIPPED", ())
    _, model = adapt("--start-from", "nothing", "--minutes", 1e-6)
    assert model.startswith(str(tmp_path)) and load_model(model).config == simulated.network
    # Out of time from the start, each stage goes from its first round straight to its last.
    rounds = [text.partition(":")[0] for text in caplog.messages if text.startswith("round")]
    assert rounds == ["round 1 of 50", "round 50 of 50", "round 1 of 4", "round 4 of 4"]


def test_a_slow_machine_leaves_rounds_out_evenly(monkeypatch):
    monkeypatch.setattr(trainer, "monotonic", lambda: 10)
    assert [trainer._stride(40, 0, end) for end in (math.inf, 410, 110, 5)] == [1, 1, 4, 40]


def test_mistakes_are_named(drive, tmp_path, capsys):
    for options, cause in [
        (["--data", drive / "00.npy"], "needs 4 frames or more, not 1"),
        (["--data", drive, "--start-from", "surface"], "only lidar"),
        (["--data", drive, "--minutes", "nan"], "over 0"),
        (["--ratio", 2], "goes with --data"),
    ]:
        assert main(["train", *map(str, options), "--out", str(tmp_path / "run")]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
