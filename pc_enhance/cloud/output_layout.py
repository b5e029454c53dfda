"""The layouts that a node can publish, and fields added to any of them."""

import numpy as np

from pc_enhance.cloud import autoware
from pc_enhance.cloud.pose import Pose
from pc_enhance.cloud.records import AXES, intensity, raw_bytes
from pc_enhance.errors import CloudError

XYZI = np.dtype([(name, "<f4") for name in (*AXES, "intensity")])
LAYOUTS = {"XYZI": XYZI, "PointXYZIRC": autoware.XYZIRC, "PointXYZIRCAEDT": autoware.XYZIRCAEDT}
GENERATED, OBJECT_ID = "generated", "object_id"


class Converter:
    """Converts the frames of one sensor, whose scale of intensity it remembers."""

    def __init__(self) -> None:
        self._full_scale = 1.0

    def __call__(
        self,
        records: np.ndarray,
        layout: str,
        sensor: Pose,
        stamp: float = 0.0,
        intensity_max: float = 0.0,
    ) -> np.ndarray:
        """Structured `records` in `layout`, which is "input" or one of LAYOUTS."""
        if layout == "input" or records.dtype == LAYOUTS[layout]:
            return records
        converted = np.zeros(len(records), LAYOUTS[layout])
        # A value that the new type cannot hold must not stop a frame.
        with np.errstate(all="ignore"):
            for axis in AXES:
                converted[axis] = records[axis]
                if records.dtype[axis].itemsize > 4 and np.isinf(converted[axis]).any():
                    raise CloudError(f"field {axis!r} has values that {layout} cannot hold")
            if layout == "XYZI":
                converted["intensity"] = autoware.scalars(intensity(records))
                return converted
            strength = autoware.strength(records)
            self._full_scale = max(self._full_scale, autoware.full_scale(strength))
            autoware.fill_xyzirc(converted, records, strength, intensity_max or self._full_scale)
            if layout == "PointXYZIRCAEDT":
                _fill_polar(converted, records, sensor)
                converted["time_stamp"] = autoware.nanoseconds(records, stamp)
        return converted


def _fill_polar(converted: np.ndarray, records: np.ndarray, sensor: Pose) -> None:
    has_own = autoware.has_polar(records)
    columns = [records[n] for n in autoware.POLAR] if has_own else autoware.polar(records, sensor)
    for name, values in zip(autoware.POLAR, columns, strict=True):
        converted[name] = values


def marked(records: np.ndarray, n_measured: int) -> np.ndarray:
    """With the field GENERATED. What an earlier node marked stays marked."""
    flagged = with_field(records, GENERATED, "u1")
    if len(records) > n_measured:  # Otherwise they may be a message's own, and read-only.
        flagged[GENERATED][n_measured:] = 1
    return flagged


def with_field(records: np.ndarray, name: str, code: str) -> np.ndarray:
    """`records` if they have the field. Otherwise a copy with it at the end, as zeros."""
    fields = dict(records.dtype.fields or {})
    if name in fields:
        return records
    size = records.dtype.itemsize
    offset = size + -size % 4
    fields[name] = np.dtype(records.dtype["x"].str[0] + code), offset
    formats, offsets = zip(*fields.values(), strict=True)
    form = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": offset + 4}
    wider = np.zeros(len(records), np.dtype(form))  # type: ignore[call-overload]
    raw_bytes(wider)[:, :size] = raw_bytes(records)
    return wider
