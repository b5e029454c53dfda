"""PointCFormer (Zhong et al., 2025): point cloud completion."""
