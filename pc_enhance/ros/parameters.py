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
#: Read once, when the process starts or the node is configured. The rest can change at any time.
READ_AT_START = ("output_reliability",)
READ_AT_CONFIGURE = (
    *("model", "vehicle_model", "backend", "precision", "threads"),
    *("box_source", "startup_wait", "autostart", "build_only"),
)


class Parameters:
    """Declares one parameter for each setting, and lets no invalid value in.

    The node must have been made with `automatically_declare_parameters_from_overrides`, which
    shows what the user gave, misspelt names included.
    """

    def __init__(
        self,
        node: Node,
        groups: Sequence[type[Settings]],
        is_configured: Callable[[], bool],
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called just before a change takes effect."""
        self._node, self._groups = node, groups
        self._is_configured, self._on_change = is_configured, on_change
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
        try:
            groups = [_build(group, values) for group in self._groups]
        except ConfigError as error:
            raise ConfigError("; ".join(map(self._with_range, str(error).split("; ")))) from None
        return {k: v for group in groups for k, v in group.model_dump(mode="json").items()}

    def _with_range(self, problem: str) -> str:
        field = self._fields.get(problem.partition(":")[0])
        return f"{problem} (its range is {_range(field)})" if field and _range(field) else problem

    def _review(self, parameters: list[Parameter]) -> SetParametersResult:
        current = self._current()
        given = _values([item for item in parameters if item.name in self._fields])
        try:
            before, after = self._checked(current), self._checked(current | given)
            for name in (name for name in given if after[name] != before[name]):
                if name in READ_AT_START:
                    raise ConfigError(f"{name} is read at the start: restart the node")
                if name in READ_AT_CONFIGURE and self._is_configured():
                    remedy = "deactivate and clean up the node first"
                    raise ConfigError(f"{name} is read at configure: {remedy}")
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._on_change()
        return SetParametersResult(successful=True)


def _values(parameters: list[Parameter]) -> dict[str, Any]:
    return {parameter.name: parameter.value for parameter in parameters}


def _build(group: type[SettingsT], values: dict[str, Any]) -> SettingsT:
    given = {name: values[name] for name in group.model_fields if values.get(name) is not None}
    return group.checked(**given)


def _range(field: FieldInfo) -> str:
    return " and ".join(
        f"{sign} {getattr(rule, name)}"
        for rule in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(rule, name)
    )


def _descriptor(field: FieldInfo) -> ParameterDescriptor:
    # The settings check types themselves, and take `50` where ROS would insist on `50.0`.
    return ParameterDescriptor(
        description=field.description or "",
        additional_constraints=_range(field),
        dynamic_typing=True,
    )
