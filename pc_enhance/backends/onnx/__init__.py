"""A Graph as an ONNX model. Importing this package says so if onnx is missing."""

from importlib.util import find_spec

from pc_enhance.errors import BackendError

if find_spec("onnx") is None:
    raise BackendError("onnx is missing; install it with `pip install onnx`")
