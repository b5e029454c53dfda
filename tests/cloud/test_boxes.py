import numpy as np
import pytest

from pc_enhance.cloud.boxes import MAX_BOXES, as_boxes, box_index
from pc_enhance.errors import CloudError


@pytest.mark.parametrize("seed", range(3))
def test_each_point_gets_the_first_box_that_holds_it(seed):
    rng = np.random.default_rng(seed)
    xyz = rng.uniform(-5, 5, (3, 3000))
    boxes = np.c_[rng.uniform(-4, 4, (9, 3)), rng.uniform(1, 6, (9, 3)), rng.uniform(-7, 7, 9)]
    boxes[0, 3], boxes[1, 6] = 0, np.nan
    expected = np.full(3000, -1)
    for number in range(8, 1, -1):
        x, y, z = xyz - boxes[number, :3, None]
        turned = (x + 1j * y) * np.exp(-1j * boxes[number, 6])
        expected[(boxes[number, 3:6] / 2 >= np.abs([turned.real, turned.imag, z]).T).all(1)] = (
            number
        )
    assert len(set(expected)) > 4
    np.testing.assert_array_equal(box_index(xyz, boxes), expected)


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        (np.ones((2, 6)), r"\(M, 7\)"),
        ([["car"] * 7], "numbers"),
        (np.ones((MAX_BOXES + 1, 7)), "limit"),
    ],
)
def test_bad_boxes_name_the_cause(boxes, cause):
    with pytest.raises(CloudError, match=cause):
        as_boxes(boxes)
