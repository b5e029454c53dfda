"""Builds a TensorRT engine from ONNX."""

import logging
import time
from typing import Any

from pc_enhance.backends.trt.library import logger
from pc_enhance.errors import BackendError

#: Raise this when the settings below change, so that cached engines are rebuilt.
BUILD_VERSION = 1
_SECONDS_BETWEEN_REPORTS = 5

_log = logging.getLogger(__name__)


def build_engine(trt: Any, model: bytes, buckets: tuple[int, ...]) -> bytes:
    """A serialised engine whose profile i is tuned for, and takes, exactly `buckets[i]` rows."""
    builder = trt.Builder(logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(model):
        cause = " ".join(str(parser.get_error(0)).split()) if parser.num_errors else "no reason"
        raise BackendError(f"TensorRT cannot read the model ({cause}); use backend=cuda")

    config = builder.create_builder_config()
    # TF32 would round the coordinates in any matrix product to ten bits.
    config.clear_flag(trt.BuilderFlag.TF32)
    config.max_aux_streams = 0
    config.progress_monitor = _progress_monitor(trt)
    for rows in buckets:
        profile = builder.create_optimization_profile()
        for tensor in map(network.get_input, range(network.num_inputs)):
            shape = (rows, *tuple(tensor.shape)[1:])
            profile.set_shape(tensor.name, shape, shape, shape)
        config.add_optimization_profile(profile)

    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BackendError(
            "TensorRT could not build the engine, for the reason that it logged above; "
            "free some GPU memory, or use backend=cuda"
        )
    return bytes(engine)


def _progress_monitor(trt: Any) -> Any:
    class Monitor(trt.IProgressMonitor):
        """Logs lines, not a bar, since a launch file's output is no terminal."""

        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self.steps: dict[str, int] = {}
            self.next_report = 0.0

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            self.steps[phase_name] = num_steps

        def step_complete(self, phase_name: str, step: int) -> bool:
            if time.monotonic() >= self.next_report:
                self.next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
                _log.info("%s: step %d of %s", phase_name, step + 1, self.steps.get(phase_name))
            return True

        def phase_finish(self, phase_name: str) -> None:
            self.steps.pop(phase_name, None)

    return Monitor()
