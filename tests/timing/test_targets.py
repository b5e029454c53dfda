from fnmatch import fnmatchcase
from pathlib import Path

from pc_enhance.timing.choices import FEATURES, SIZES
from pc_enhance.timing.selection import built_in, configured
from pc_enhance.timing.targets import TARGETS, gaps

CASES = built_in(Path("data"), FEATURES, SIZES)


def test_every_pattern_names_a_case_and_no_two_cases_share_a_name():
    names = [case.name for case in CASES]
    assert len(set(names)) == len(names)
    assert {case.feature for case in CASES} == set(FEATURES)
    for pattern in (pattern for target in TARGETS for pattern in target.rows):
        assert any(fnmatchcase(name, pattern) for name in names), pattern


def test_gaps_are_ranked_worst_first():
    rows = {
        "lidar, api, usual": {"points": 100, "median_ms": 40},
        "lidar, api, large": {"points": 1000, "median_ms": 1500},
        "lidar, node, usual": {"lost": 1},
        "files, read bin, api, usual": {"median_ms": 3, "peer_ms": 2},
    }
    ranked = [(gap.row, round(gap.factor, 6)) for gap in gaps(rows, 100)]
    assert ranked == [
        ("lidar, api, large", 3),
        ("lidar, node, usual", 2),
        ("files, read bin, api, usual", 1.5),
        ("lidar, api, usual", 0.5),
    ]
    assert "lidar, api, usual" not in [gap.row for gap in gaps(rows, None)]
    assert gaps({"lidar, node, usual": {"lost": 0}}, None)[0].factor == 0


def test_settings_reach_the_cases_that_they_suit():
    given = configured(CASES, {"ratio": 2, "precision": "float32"})
    settings = {case.name: case.settings for case in given}
    assert settings["lidar, node, usual"] == {"ratio": 2, "precision": "float32"}
    assert settings["vehicle, api, usual"] == {"max_objects": 100, "precision": "float32"}
    assert settings["training, lidar, api, usual"] == {"batch": 4096}
