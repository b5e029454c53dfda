"""Where the sensor stood, when nobody says. The network and the check both depend on it."""

import numpy as np

from pc_enhance.pipelines.locating import located
from pc_enhance.pipelines.sensor_cloud import FEWEST_POINTS, SensorCloud

_LOWEST_MOUNT_M = 0.3
#: A cloud this small is a crop, whose scan lines say too little about a sensor within range.
_CROP_M, _RANGE_M = 5.0, 150.0
#: A whole scan is densest around its sensor, and has the lines for a sure estimate.
_WHOLE_SCAN, _CENTRED_M = 15_000, 3.0


def about_its_sensor(cloud: SensorCloud) -> SensorCloud:
    """Estimated from the scan lines, unless the frame's origin is a likely place for a sensor."""
    if len(cloud.records) < FEWEST_POINTS:
        return cloud
    is_raised = np.quantile(cloud.probes[2], 0.15) < -_LOWEST_MOUNT_M
    reach = _RANGE_M if cloud.size < _CROP_M else cloud.size / 2
    if len(cloud.records) > _WHOLE_SCAN:
        reach = _CENTRED_M
    return cloud if is_raised and np.linalg.norm(cloud.middle) < reach else located(cloud)
