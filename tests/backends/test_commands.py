import pytest
import torch

from pc_enhance.backends import select

pytest.importorskip("pydantic")

from pc_enhance.cli.main import main


def test_export_writes_the_model_that_was_asked_for(tmp_path):
    onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    path = str(tmp_path / "a.onnx")
    assert main(["export", path, "--ratio", "8", "--fp16", "--standard-ops"]) == 0
    weights = onnx.load(path).graph.initializer
    assert any(weight.data_type == onnx.TensorProto.FLOAT16 for weight in weights)
    session = onnxruntime.InferenceSession(path)
    inputs = {x.name: torch.ones(3, *x.shape[1:]).numpy() for x in session.get_inputs()}
    assert session.run(None, inputs)[0].shape == (3, 7)


def test_export_names_a_file_that_it_cannot_write(tmp_path, capsys):
    pytest.importorskip("onnx")
    (tmp_path / "a_file").touch()
    assert main(["export", str(tmp_path / "a_file/a.onnx")]) == 1
    assert "a_file/a.onnx" in capsys.readouterr().err


@pytest.mark.skipif(torch.cuda.is_available(), reason="is about having no GPU")
def test_engine_says_why_it_cannot_build(capsys):
    assert main(["engine"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "tensorrt" in line and "GPU" in line


def test_doctor_checks_every_back_end_and_fails_if_one_does(capsys, monkeypatch):
    def broken(graph, allow_16_bits):
        raise RuntimeError("no memory")

    monkeypatch.setitem(select.BACKENDS, "tensorrt", broken)
    assert main(["doctor"]) == 1
    output = capsys.readouterr().out
    outcomes = dict(line.split()[:2] for line in output.splitlines() if line)
    assert outcomes["tensorrt"] == "FAILED:" and "no memory" in output
    assert (outcomes["cuda"] == "passed") == torch.cuda.is_available()
    assert outcomes["cpu"] == "passed" and torch.__version__ in output
