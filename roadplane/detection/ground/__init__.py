"""A scan's ground, from its plane: cells, the surface, and each point's label and height."""
