"""The parts of train_road_model.py."""
