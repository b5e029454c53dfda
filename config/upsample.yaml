# The parameters of upsample_node, at their defaults. Copy this file, edit it, and pass it as
# params_file:=. `/**` matches the node under any name and namespace.
/**:
  ros__parameters:
    # auto, lidar, surface, or the path of a weight file.
    model: auto
    # The most output points per input point, 2 to 32. lidar rounds it down to 2, 4 or 8.
    ratio: 4
    # The most new points in a frame, spent where it is sparsest: a number, live or none.
    budget: live
    # lidar drops the new points that it trusts less; surface holds them at a measured point.
    min_confidence: 0.5
    # Euler steps of the flow, 1 to 16. Unset: 1 for lidar, 3 for surface and 5 for PUFM.
    # steps: 3
    # Move measured points onto the surface, in clouds without beams.
    denoise: false
    # Run a PUFM network on the whole cloud at once, not on patches.
    whole_cloud: false

    # Where points may be generated, in metres. Measured points pass through wherever they are.
    min_range: 0.0
    max_range: 1000.0
    skip_ground: false
    # In a list, write every number with a decimal point: ROS refuses mixed types.
    # x_min y_min z_min x_max y_max z_max, in the cloud's frame.
    # crop_box: [0.0, -20.0, -3.0, 60.0, 20.0, 3.0]

    # For a cloud that is not in the sensor's own frame: the sensor's TF frame, or its pose as
    # x y z or x y z roll pitch yaw.
    sensor_frame: ""
    # origin: [0.0, 0.0, 1.8]

    # Seconds that a cloud waits for the boxes and transforms of its stamp.
    box_wait: 0.05
    # Seconds between the stamps of a cloud and of boxes that still serve it.
    box_max_age: 0.3

    # input, XYZI, PointXYZIRC or PointXYZIRCAEDT.
    output_layout: input
    # Add the field `generated`: 0 for a measured point, else 1.
    mark_generated: false
    # The intensity that becomes 255 in Autoware's layouts. 0 finds it out.
    intensity_max: 0.0
    # reliable or best_effort. auto follows the publishers.
    input_reliability: auto
    output_reliability: reliable

    # tensorrt, cuda or cpu. auto takes the first of these that passes its check.
    backend: auto
    # auto runs the network in 16 bits where that is faster; float32 never does.
    precision: auto
    # CPU threads for inference. 0 leaves it to PyTorch.
    threads: 0

    # Milliseconds from a cloud's arrival to its output. 0 sets no deadline.
    deadline_ms: 0.0
    # Seconds that a cloud waits for its new points before it goes out without them.
    frame_timeout: 1.0
    # Seconds on one cloud after which the worker is killed and restarted.
    hang_timeout: 10.0
    # Seconds that a warning on /diagnostics lasts before it becomes an error.
    error_after: 5.0
    # Seconds that configuring waits for the model. Later, clouds pass through until it is ready.
    startup_wait: 10.0
    # false leaves the node unconfigured, for a lifecycle manager.
    autostart: true
    # Build the model's TensorRT engine and exit.
    build_only: false
