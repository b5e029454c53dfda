# The parameters of complete_node, at their defaults. Copy this file, edit it, and pass it as
# params_file:=. `/**` matches the node under any name and namespace.
/**:
  ros__parameters:
    # vehicle, or the path of a weight file.
    model: vehicle
    # The most new points on one vehicle, 64 to 16384.
    points_per_object: 4096
    # The most vehicles completed in one cloud, nearest first.
    max_objects: 64
    # Reject completions that miss the measured points or fill space that the sensor saw through.
    check: true

    # topic or proposer. auto takes the topic if `boxes` is remapped, as boxes:= does.
    box_source: auto
    # Seconds that a cloud waits for the boxes and transforms of its stamp: the detector's delay.
    box_wait: 0.1
    # Seconds between the stamps of a cloud and of boxes that still serve it.
    box_max_age: 0.02
    # The names of classes 0, 1, 2 and so on, for a detector that numbers them.
    # class_names: [car, truck, bus, bicycle, pedestrian]

    # upsample.yaml explains the rest.
    sensor_frame: ""
    # origin: [0.0, 0.0, 1.8]
    output_layout: input
    mark_generated: false
    intensity_max: 0.0
    input_reliability: auto
    output_reliability: reliable
    backend: auto
    precision: auto
    threads: 0
    deadline_ms: 0.0
    frame_timeout: 1.0
    hang_timeout: 10.0
    error_after: 5.0
    startup_wait: 10.0
    autostart: true
    build_only: false
