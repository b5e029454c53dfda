"""KITTI's raw, odometry, tracking and object folders."""
