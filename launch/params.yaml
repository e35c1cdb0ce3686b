# Copy this, add any of the settings in docs/ros.md, and give it as params_file.
/**:
  ros__parameters:
    cell: 0.2
    reach: 50.0
    overhead: 2.5
