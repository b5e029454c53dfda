# The shipped lidar weights. The model card lists the data.
start_from: lidar_base
rounds: 150
seed: 1
learning_rate: 0.001
sources:
  - files:
      - kitti/train/velodyne/*.bin
      - kitti/unlabelled/object_test_*.bin
      - kitti/unlabelled/raw_*.bin
      # Consecutive frames are nearly alike, so one in five is enough.
      - kitti/raw/*/*/velodyne_points/data/*[05].bin
    weight: 0.6
    reshape: 0.4
    shadow: 0.5
  - files:
      - lidar/hesai/nebula_ot128.pcd
      - lidar/hesai/opencalib_p64.pcd
      - lidar/ouster/os1_32_organized.pcd
      - lidar/velodyne/nebula_vlp32.pcd
      - lidar/velodyne/nebula_vls128.pcd
    weight: 0.1
    reshape: 0.85
    shadow: 0.3
  - simulate: 300
    road_users: meshes/road_users
    objects: meshes/general
    weight: 0.3
    reshape: 0.7
    shadow: 0.8
