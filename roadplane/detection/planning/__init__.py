"""What a planner asks of a result: the vehicle's own body, and a grid."""
