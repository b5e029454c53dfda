"""Write a model as ONNX.

With --model auto, that is lidar. --model also takes vehicle.
"""

import argparse
from pathlib import Path

from pc_enhance.cli.options import add_settings, settings_from
from pc_enhance.config import UpsampleConfig


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", type=Path, help="The .onnx file to write.")
    add_settings(parser, UpsampleConfig, names=("model", "ratio", "steps"))
    parser.add_argument(
        "--fp16", action="store_true", help="Compute linear and convolution layers in float16."
    )
    parser.add_argument(
        "--standard-ops",
        action="store_true",
        help="Spell point operators out for any ONNX runtime, in place of TensorRT plugin nodes.",
    )


def run(args: argparse.Namespace) -> None:
    from pc_enhance.backends.onnx.export import export_onnx
    from pc_enhance.backends.onnx.nodes import with_standard_operators
    from pc_enhance.io.atomic import replacing
    from pc_enhance.io.blame import blaming
    from pc_enhance.pipelines.loading import load_graph

    model = export_onnx(load_graph(settings_from(args, UpsampleConfig)), half=args.fp16)
    if args.standard_ops:
        model = with_standard_operators(model)
    with blaming(args.output), replacing(args.output) as partial:
        partial.write_bytes(model.SerializeToString())
    print(f"Wrote {args.output}")
