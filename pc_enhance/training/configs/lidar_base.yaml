# The first stage of the shipped lidar weights; lidar.yaml goes on from it.
network:
  widths: [192, 128, 128, 128, 128]
  head_width: 64
  ghost_cost: 8
rounds: 520
sources:
  - files:
      - kitti/train/velodyne/*.bin
      - kitti/unlabelled/object_test_*.bin
      - kitti/unlabelled/raw_*.bin
      # Consecutive frames are nearly alike, so one in five is enough.
      - kitti/raw/*/*/velodyne_points/data/*[05].bin
    weight: 0.6
    reshape: 0.45
  - files:
      - lidar/hesai/nebula_ot128.pcd
      - lidar/hesai/opencalib_p64.pcd
      - lidar/ouster/os1_32_organized.pcd
      - lidar/velodyne/nebula_vlp32.pcd
      - lidar/velodyne/nebula_vls128.pcd
    weight: 0.1
    reshape: 0.85
  - simulate: 400
    road_users: meshes/road_users
    objects: meshes/general
    weight: 0.3
    reshape: 0.3
