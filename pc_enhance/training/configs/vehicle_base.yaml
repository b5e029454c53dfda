# The first stage of the shipped vehicle weights.
model: vehicle
rounds: 80
sources:
  - files: [meshes/road_users/apollocar3d/*.ply]
    weight: 0.35
  - files: [meshes/road_users/modelnet40/*.ply]
    weight: 0.48
  - files: [meshes/road_users/open_realistic/*.ply]
    weight: 0.1
  - files: [meshes/road_users/open_stylised/*.ply]
    weight: 0.03
  - files:
      - meshes/road_users/open_*/*bus.ply
      - meshes/road_users/open_*/*truck.ply
      - meshes/road_users/open_*/*van.ply
      - meshes/road_users/open_*/*ambulance.ply
    weight: 0.04
# Settings were chosen on these.
held_out:
  - baojun_510.ply
  - biaozhi_408.ply
  - lingmu_swift.ply
  - rongwei_750.ply
  - car_0012.ply
  - car_0032.ply
  - car_0052.ply
  - car_0072.ply
  - car_0090.ply
  - comrade_hatchback.ply
