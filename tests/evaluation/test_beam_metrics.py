import numpy as np
import pytest

from pc_enhance.cloud.records import xyz_of
from pc_enhance.errors import CloudError
from pc_enhance.evaluation.beam_metrics import score
from pc_enhance.evaluation.cases import thin
from pc_enhance.simulation.room import room_scan


@pytest.fixture(scope="module")
def case():
    return thin("room", room_scan(32, 400), 4)


def scored(case, *new):
    given = xyz_of(case.given)
    return score(given, np.vstack([given, *new]), case.withheld, case.beam_spacing)


def test_thinning_keeps_every_fourth_beam_from_the_top(case):
    assert sorted(set(case.given["ring"])) == list(range(3, 32, 4))
    assert len(case.withheld) == 3 * len(case.given)
    assert np.degrees(case.beam_spacing) == pytest.approx(30 / 31, abs=0.01)
    with pytest.raises(CloudError, match="8 beams found"):
        thin("room", case.given, 4)


def test_the_truth_scores_one_and_the_input_zero(case):
    perfect = {"f_score": 1, "recall": 1, "precision": 1, "ghost_percent": 0}
    assert scored(case, case.withheld) == perfect
    assert scored(case)["f_score"] == 0


def test_points_in_front_of_a_surface_are_ghosts_and_those_behind_are_not(case):
    walls = case.withheld[case.withheld[:, 2] > 0]
    assert scored(case, walls * 0.2)["ghost_percent"] == 100
    behind = scored(case, walls * 1.3)
    assert (behind["ghost_percent"], behind["precision"]) == (0, 0)


def test_copies_do_not_pad_precision(case):
    good, bad = case.withheld[:1], case.withheld[:1] * 2
    assert scored(case, *[good] * 50, bad, xyz_of(case.given) + 0.001)["precision"] == 0.5
