"""Autoware's point types, and their fields as worked out from other drivers'."""

import numpy as np

from pc_enhance.cloud.pose import Pose
from pc_enhance.cloud.records import AXES, coordinates, intensity, ring

POLAR = ("azimuth", "elevation", "distance")
XYZIRC = np.dtype(
    [*((a, "<f4") for a in AXES), ("intensity", "u1"), ("return_type", "u1"), ("channel", "<u2")]
)
XYZIRCAEDT = np.dtype([*XYZIRC.descr, *((name, "<f4") for name in POLAR), ("time_stamp", "<u4")])

TIME_NAMES = ("time_stamp", "t", "time", "timestamp", "offset_time")
FULL_SCALES = (1.0, 255.0, 65535.0)
#: Points that a whole cloud is judged by.
_SAMPLE = 1024
#: A float time beyond this is in nanoseconds: in seconds it would be the year 33,000.
_NANOSECOND_CLOCK = 1e12
_MOST_NANOSECONDS = 2**32 - 1


def scalars(values: np.ndarray | None) -> np.ndarray:
    """One number for each point, or a single 0 for a field that is missing."""
    if values is None:
        return np.zeros(1, np.uint8)
    return values if values.ndim == 1 else values[:, 0]


def strength(records: np.ndarray) -> np.ndarray:
    """Autoware means reflectivity by intensity. Ouster has both, and the other counts photons."""
    reflectivity = _field(records, ("reflectivity",))
    return scalars(intensity(records) if reflectivity is None else reflectivity)


def full_scale(values: np.ndarray) -> float:
    """The least of FULL_SCALES that holds all but the brightest few."""
    sample = np.sort(np.nan_to_num(_sample(values)))
    bright = sample[int(0.99 * len(sample))] if len(sample) else 0
    scales = FULL_SCALES if values.dtype.kind == "f" else FULL_SCALES[1:]
    return next((scale for scale in scales if bright <= scale), scales[-1])


def fill_xyzirc(out: np.ndarray, records: np.ndarray, strength: np.ndarray, full: float) -> None:
    out["intensity"] = _whole(strength * np.float32(255 / full), 255)
    out["return_type"] = scalars(_field(records, ("return_type",)))
    out["channel"] = scalars(_field(records, ("line",)) if (r := ring(records)) is None else r)


def nanoseconds(records: np.ndarray, stamp: float) -> np.ndarray:
    """Each point's time since `stamp`. Integers are nanoseconds; floats are seconds."""
    times = scalars(_field(records, TIME_NAMES))
    seconds = np.nan_to_num(times.astype(np.float64), posinf=0, neginf=0)
    if times.dtype.kind != "f" or seconds.max(initial=0) > _NANOSECOND_CLOCK:
        seconds *= 1e-9
    if seconds.max(initial=0) > _MOST_NANOSECONDS * 1e-9:
        # A clock's reading, which is the sensor's own if it is far from the stamp.
        first = seconds[seconds > 0].min()
        seconds -= stamp if abs(first - stamp) < 1 else first
    return _whole(seconds * 1e9, _MOST_NANOSECONDS)


def has_polar(records: np.ndarray) -> bool:
    names = records.dtype.names or ()
    return all(name in names and records.dtype[name].kind == "f" for name in POLAR)


def polar(records: np.ndarray, sensor: Pose) -> list[np.ndarray]:
    """Azimuth and elevation in radians, and distance, as the sensor sees them."""
    offsets = np.stack(coordinates(records)) - sensor.position[:, None]
    x, y, z = sensor.to_sensor_axes(offsets.astype(np.float32))
    flat = x * x + y * y
    return [np.arctan2(y, x), np.arctan2(z, np.sqrt(flat)), np.sqrt(flat + z * z)]


def correct_polar(records: np.ndarray, n_measured: int, sensor: Pose) -> None:
    """Give the new points their own POLAR fields.

    Drivers differ in where the azimuth starts and which way it turns: the measured points show it.
    """
    known, new = _sample(records[:n_measured]), records[n_measured:]
    if not len(new):
        return
    with np.errstate(all="ignore"):
        given, true = known["azimuth"], polar(known, sensor)[0]
        fits = {way: np.nansum(np.exp(1j * (given - way * true))) for way in (1, -1)}
        way = max(fits, key=lambda way: abs(fits[way]))
        azimuth, new["elevation"], new["distance"] = polar(new, sensor)
    lowest = -np.pi if (given < 0).any() else 0.0
    new["azimuth"] = (way * azimuth + np.angle(fits[way]) - lowest) % (2 * np.pi) + lowest


def _field(records: np.ndarray, names: tuple[str, ...]) -> np.ndarray | None:
    return next((records[name] for name in names if name in (records.dtype.names or ())), None)


def _sample(values: np.ndarray) -> np.ndarray:
    # An odd step does not fall on the same few beams.
    return values[:: len(values) // _SAMPLE | 1]


def _whole(values: np.ndarray, most: int) -> np.ndarray:
    return np.rint(np.fmin(np.fmax(values, 0), most))
