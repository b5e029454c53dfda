# For a depth camera:
#   ros2 launch pc_enhance upsample.launch.py input:=/camera/depth/color/points \
#     params_file:=$(ros2 pkg prefix --share pc_enhance)/config/upsample_rgbd.yaml
# upsample.yaml explains every parameter.
/**:
  ros__parameters:
    # Naming the model loads it at the start, and skips the search for beams.
    model: surface
    ratio: 4
    # On a GPU, or with a decimated cloud, a number of points can take the place of live.
    budget: live
    # Beyond this, depth is mostly noise, which would draw the whole budget.
    max_range: 6.0
