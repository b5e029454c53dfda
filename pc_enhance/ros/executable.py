"""A node's process, from start to exit status."""

import gc
import os
import signal
import subprocess
import sys
from threading import Event

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from pc_enhance.allocator import reuse_large_blocks
from pc_enhance.config import PipelineConfig
from pc_enhance.errors import ConfigError
from pc_enhance.ros.cloud_node import CloudNode
from pc_enhance.ros.signals import STOP_SIGNALS, stop_event

ENGINE_SETTINGS = {"model", "ratio", "steps", "precision"}


def run_node(node_class: type[CloudNode]) -> int:
    reuse_large_blocks()
    stopping = stop_event()
    # rclpy's own handlers would shut the context down in the middle of a frame.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        node = node_class(stopping)
        if not node.parameters.settings(node.node_config).build_only:
            return _spin(node, stopping)
        commands = list(map(_engine_command, node.engines()))
    except ConfigError as error:
        get_logger(node_class.default_name).fatal(f"The node cannot start: {error}")
        return 1
    finally:
        if node:
            node.destroy_node()
        rclpy.try_shutdown()
    # exec runs no destructors, and Fast DDS removes its shared memory only once the node is freed.
    del node
    gc.collect()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    for command in commands[:-1]:
        if status := subprocess.call(command):
            return status
    os.execv(sys.executable, commands[-1])


def _engine_command(config: PipelineConfig) -> list[str]:
    settings = config.model_dump(include=ENGINE_SETTINGS, exclude_none=True)
    # As a module, because colcon does not put the command on PATH.
    command = [sys.executable, "-m", "pc_enhance", "engine"]
    return command + [f"--{name}={value}" for name, value in settings.items()]


def _spin(node: CloudNode, stopping: Event) -> int:
    if node.parameters.settings(node.node_config).autostart:
        for transition in (node.trigger_configure, node.trigger_activate):
            if transition() != TransitionCallbackReturn.SUCCESS:
                node.get_logger().fatal("The node could not start")
                return 1
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stopping.is_set():
        try:
            executor.spin_once()  # The node's timers keep each wait short.
            node.follow_parameters()
        except rclpy_implementation.RCLError as error:
            # Before Kilted, a request for an impossible lifecycle transition raises this.
            node.get_logger().error(str(error), throttle_duration_sec=1.0)
    executor.shutdown()
    return 0
