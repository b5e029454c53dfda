# The shipped surface weights. The model card lists the data.
model: surface
network:
  widths: [192, 192, 192, 128]
rounds: 80
sources:
  - files: [meshes/general/organic/*.ply]
    weight: 0.27
  - files: [meshes/general/scan/*.ply, meshes/general/cad/*.ply, meshes/general/object/*.ply]
    weight: 0.3
  - files: [meshes/general/furniture/*.ply]
    weight: 0.04
  - simulate: 100
    sensor: depth_camera
    objects: meshes/general/furniture
    weight: 0.24
  - files: [rgbd/realsense_uoc/*_depth.png]
    weight: 0.06
  - simulate: 30
    sensor: lidar
    objects: meshes/general/furniture
    weight: 0.07
  - files: [lidar/livox/g3reg_source.pcd]
    weight: 0.02
# Settings were chosen on these.
held_out:
  - 000008_depth.png
  - libigl_fertility.ply
  - soarm_4040_base_mount.ply
  - soarm_d435_vinmooog_adapter.ply
  - soarm_so_arm100_plug_camera.ply
  - soarm_wrist_roll_pitch_so101.ply
  - stein_fish.ply
  - stein_nefertiti.ply
  - ycb_apple.ply
  - ycb_c_toy_airplane.ply
  - ycb_foam_brick.ply
  - ycb_master_chef_can.ply
  - ycb_phillips_screwdriver.ply
  - ycb_scissors.ply
