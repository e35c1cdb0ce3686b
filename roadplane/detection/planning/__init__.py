"""What a planner asks of a result: noise, the vehicle's own body, objects, and a grid with free space."""
