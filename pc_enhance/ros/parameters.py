"""A node's ROS parameters, generated from its settings classes."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pc_enhance.config import Settings, SettingsT
from pc_enhance.errors import ConfigError

BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


class Parameters:
    """Declares one parameter for each setting, and lets no invalid value in.

    The node must have been made with `automatically_declare_parameters_from_overrides`, which
    shows what the user gave, misspelt names included.
    """

    def __init__(
        self, node: Node, groups: Sequence[type[Settings]], locked: Callable[[], bool]
    ) -> None:
        self._node, self._groups, self._locked = node, groups, locked
        self._fields = {
            name: field for group in groups for name, field in group.model_fields.items()
        }
        given = _values(list(node.get_parameters_by_prefix("").values()))
        # Only a warning: a file that is shared between nodes has their parameters too.
        for name in given:
            if name not in self._fields and not name.startswith(ROS_OWN):
                node.get_logger().warning(f"Ignoring the unknown parameter {name!r}")
        for name, value in self._checked(given).items():
            if name in given:
                node.undeclare_parameter(name)
            node.declare_parameter(
                name, value, _descriptor(self._fields[name]), ignore_override=True
            )
        node.add_on_set_parameters_callback(self._review)

    def settings(self, group: type[SettingsT]) -> SettingsT:
        return _build(group, self._current())

    def _current(self) -> dict[str, Any]:
        return _values([self._node.get_parameter_or(name) for name in self._fields])

    def _checked(self, values: dict[str, Any]) -> dict[str, Any]:
        """Every setting as a parameter value, with defaults filled in."""
        return {
            name: value
            for group in self._groups
            for name, value in _build(group, values).model_dump(mode="json").items()
        }

    def _review(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = _values([item for item in parameters if item.name in self._fields])
        try:
            self._checked(self._current() | changes)
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if changes and self._locked():
            reason = "parameters are read at configure: deactivate and clean up the node first"
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)


def _values(parameters: list[Parameter]) -> dict[str, Any]:
    return {parameter.name: parameter.value for parameter in parameters}


def _build(group: type[SettingsT], values: dict[str, Any]) -> SettingsT:
    given = {name: values[name] for name in group.model_fields if values.get(name) is not None}
    return group.checked(**given)


def _descriptor(field: FieldInfo) -> ParameterDescriptor:
    bounds = [
        f"{sign} {getattr(rule, name)}"
        for rule in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(rule, name)
    ]
    # The settings check types themselves, and take `50` where ROS would insist on `50.0`.
    return ParameterDescriptor(
        description=field.description or "",
        additional_constraints=" and ".join(bounds),
        dynamic_typing=True,
    )
