# enhance_node takes every parameter of upsample.yaml and of complete.yaml. These are the ones that
# the two files would disagree on, at their defaults.
/**:
  ros__parameters:
    model: auto
    # complete.yaml's `model`.
    vehicle_model: vehicle
    box_wait: 0.1
    box_max_age: 0.02
