"""Finding a cloud's beams, about the sensor's given pose or an estimated one."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import NamedTuple

from pc_enhance.backends.base import Backend
from pc_enhance.cloud.pose import Pose
from pc_enhance.pipelines.beams.recovery import BLURRED, PROMISING, Beams, attempts, best_of, recall
from pc_enhance.pipelines.beams.scan import Scan, scan_along
from pc_enhance.pipelines.locating import estimate_pose, is_elsewhere
from pc_enhance.pipelines.quick_look import lies_level, part_sharpness
from pc_enhance.pipelines.recognition import Look
from pc_enhance.pipelines.sensor_cloud import SensorCloud
from pc_enhance.pipelines.stages import Stage

#: The lasers of the largest sensors sit up to 0.2 m over its origin.
_CENTRED_M = 0.22
#: In a hurry, clouds like one without beams get a full look only after this many brief ones.
_BRIEF_LOOKS = 127


class Found(NamedTuple):
    cloud: SensorCloud  # about the sensor that has the beams
    scan: Scan
    beams: Beams


class _Search:
    """About one pose. It makes its first attempt at once."""

    def __init__(
        self, backend: Backend, stage: Stage, recalled: Beams | None, cloud: SensorCloud
    ) -> None:
        self._cloud, self._stage, self._padded = cloud, stage, backend.padded
        self._returns = cloud.returns(backend.upload, stage, backend.padded)
        self._attempts = attempts(self._returns.points, self._returns.hints, stage, recalled)
        self.first = next(self._attempts)

    @property
    def is_certain(self) -> bool:
        """Of the beams, and that the sensor stands here."""
        return self.first.is_settled and self.first.offset < _CENTRED_M

    def doubt(self) -> float:
        """Least where the beams are sharp, and among those where the lasers are nearest."""
        return self.first.offset if self.first.is_settled else 100 - self.first.sharpness

    @cached_property
    def in_part(self) -> float | None:
        """The sharpness in a part, if the first attempt failed on a large cloud.

        To search the whole in vain would take longer than densifying it.
        """
        return part_sharpness(self._cloud) if self.first.sharpness < BLURRED else None

    def finish(self) -> Found | None:
        if self.in_part is not None and self.in_part < BLURRED:
            return None
        beams = best_of(self.first, self._attempts)
        if beams.sharpness < BLURRED:
            return None
        scan = scan_along(self._returns, beams, self._stage, self._padded)
        return Found(self._cloud, scan, beams) if scan else None


class BeamSearch:
    """The last frame decides what is tried first. Only in a hurry can it change the result."""

    def __init__(self, backend: Backend, stage: Stage) -> None:
        self._backend, self._stage = backend, stage
        self._search = partial(_Search, backend, stage)
        self._stood_as_given = False
        #: The size of the last cloud that showed no sign of beams, and the brief looks since.
        self._blank_size, self._brief_looks = 0, 0
        self._beams: Beams | None = None
        #: The last estimated pose, and whether the one before it was the same, as in base_link.
        self._pose: Pose | None = None
        self._pose_holds = False

    def __call__(self, look: Look, expected: bool, in_a_hurry: bool) -> Found | None:
        """Unless beams are `expected`, a cloud that shows no sign of them is not searched."""
        cloud = look.cloud
        start = partial(self._search, self._beams if in_a_hurry else None)
        again = self._pose if in_a_hurry and self._pose_holds else None
        if again and (search := start(cloud.seen_from(again))).is_certain:
            searches = [search]
        elif in_a_hurry and not expected and self._is_blank_again(look):
            self._brief_looks += 1
            return None
        else:
            searches = self._searches(look, expected, start)
        found = next(filter(None, map(_Search.finish, searches)), None)

        self._beams = found.beams if found else None
        self._stood_as_given = found is not None and found.cloud is cloud
        self._blank_size, self._brief_looks = 0 if searches else len(cloud.records), 0
        last = self._pose
        self._pose = found.cloud.pose if found and found.cloud is not cloud else None
        self._pose_holds = bool(last and self._pose and not is_elsewhere(last, self._pose, 0.3))
        return found

    def again(self, cloud: SensorCloud) -> Found | None:
        """The last frame's beams about the given pose, if they fit. Otherwise it forgets them."""
        if not (self._beams and self._stood_as_given):
            return None
        backend, stage = self._backend, self._stage
        returns = cloud.returns(backend.upload, stage, backend.padded)
        beams = recall(returns.points, self._beams, stage)
        scan = beams and scan_along(returns, beams, stage, backend.padded)
        self._beams = beams if scan else None
        return Found(cloud, scan, beams) if beams and scan else None

    def _is_blank_again(self, look: Look) -> bool:
        is_alike = abs(len(look.cloud.records) - self._blank_size) < 0.25 * self._blank_size
        is_due = self._brief_looks >= _BRIEF_LOOKS
        return is_alike and not (is_due or look.cloud.hints or look.has_scan_lines)

    def _searches(
        self, look: Look, expected: bool, start: Callable[[SensorCloud], _Search]
    ) -> list[_Search]:
        """Those worth finishing, the most promising first."""
        cloud = look.cloud
        given = cache(partial(start, cloud))
        if self._stood_as_given and given().is_certain:
            return [given()]
        is_likely = expected or bool(cloud.hints)
        pose = None
        if is_likely or not look.is_small_object or look.has_scan_lines:
            pose = estimate_pose(cloud)
        if pose is None:
            is_likely = is_likely or look.has_scan_lines or lies_level(cloud)
            return [given()] if is_likely else []

        # Only from near by can the given pose be certain too, and then it has the last word.
        is_far = is_elsewhere(pose, cloud.pose, leeway=5)
        if not is_elsewhere(pose, cloud.pose, leeway=0.1) or (not is_far and given().is_certain):
            return [given()]
        estimated = start(cloud.seen_from(pose))
        if estimated.is_certain:
            return [estimated]
        best, other = sorted([estimated, given()], key=_Search.doubt)
        is_clear = other.first.sharpness < PROMISING < best.first.sharpness
        if not is_clear and is_far and best is estimated:
            # As in merged clouds: lines about one place leave none for another far from it.
            is_clear = (best.in_part or 0) > PROMISING
        return [best] if is_clear else [best, other]
