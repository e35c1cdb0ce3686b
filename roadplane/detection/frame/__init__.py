"""The first decision: scan or map, which way is up, and which plane is the ground."""
