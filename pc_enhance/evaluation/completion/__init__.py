"""PCN, ShapeNet-55/34 and KITTI cars: their layouts, and the figures that papers report."""
