"""Telling the carriageway from the rest of the ground, with a small convolutional network over the grid."""
