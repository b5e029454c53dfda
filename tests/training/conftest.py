import json

import numpy as np
import pytest

from pc_enhance.io.files import write_points

SYNSETS = {"02958343": "car", "03001627": "chair"}


@pytest.fixture(scope="session")
def tiny_pointcformer():
    return {
        "input_points": 64,
        "output_points": 256,
        "extractor_points": [32, 16, 8],
        "extractor_widths": [8, 8, 16],
        "neighbours": 6,
        "heads": 2,
        "encoder_blocks": 1,
        "decoder_blocks": 1,
        "global_width": 16,
        "queries": 16,
        "input_candidates": 8,
        "denoising_queries": 4,
        "correction_points": [24, 8],
        "correction_widths": [8, 8, 8],
    }


@pytest.fixture(scope="session")
def completion_sets(tmp_path_factory):
    """Ellipsoids in the layouts of PCN, ShapeNet-55 and KITTI cars."""
    root, rng = tmp_path_factory.mktemp("sets"), np.random.default_rng(0)

    def ellipsoid():
        xyz = rng.normal(size=(256, 3))
        xyz /= np.linalg.norm(xyz, axis=1, keepdims=True)
        return np.float32(xyz * (0.5, 0.15, 0.2) * rng.uniform(0.9, 1.1, 3))

    index = [{"taxonomy_id": synset, "taxonomy_name": name} for synset, name in SYNSETS.items()]
    for split, count, views in [("train", 4, 2), ("val", 1, 1), ("test", 1, 1)]:
        lines = []
        for entry in index:
            synset = entry["taxonomy_id"]
            entry[split] = [f"{split}{number}" for number in range(count)]
            for name in entry[split]:
                shape = ellipsoid()
                write_points(root / f"PCN/{split}/complete/{synset}/{name}.pcd", shape)
                for view, limit in zip(range(views), (0, 0.3), strict=False):
                    path = root / f"PCN/{split}/partial/{synset}/{name}/{view:02}.pcd"
                    write_points(path, shape[shape[:, 0] > limit])
                lines.append(f"{synset}-{name}.npy")
                write_points(root / "ShapeNet/shapenet_pc" / lines[-1], 7 * shape + 3)
        (root / "ShapeNet/ShapeNet-55").mkdir(exist_ok=True)
        if split != "val":
            (root / f"ShapeNet/ShapeNet-55/{split}.txt").write_text("\r\n".join(lines) + "\n\n")
    (root / "PCN/PCN.json").write_text(json.dumps(index))

    footprint = [(-2, 0.8), (-2, -0.8), (2, -0.8), (2, 0.8)]
    corners = np.array([(x, y, z) for z in (-0.6, 0.6) for x, y in footprint])
    turn = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
    write_points(root / "KITTI/cars/frame_0_car_0.pcd", 4 * ellipsoid()[:40, [0, 2, 1]] @ turn + 9)
    (root / "KITTI/bboxes").mkdir()
    np.savetxt(root / "KITTI/bboxes/frame_0_car_0.txt", corners @ turn + 9)
    return root
