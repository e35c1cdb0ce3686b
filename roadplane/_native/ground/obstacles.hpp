// Low things on the ground, and holes in it.
#pragma once

#include "buffers.hpp"
#include "ground/surface.hpp"

namespace roadplane {

// roadplane/detection/ground/obstacles.py explains each.
struct ObstacleOptions {
    float clearance, tallest, longest, smooth, smooth_growth, roughness_gain, widest, bank, bank_gain, wall_roughness,
        top_share, ridge;
    std::vector<float> outlines;
    std::vector<SmoothingOptions> filling;
    SmoothingOptions surroundings;
};

// A cell that holds something which stands out, or a hole.
struct Obstacle {
    std::uint32_t cell;
    float ground;       // the surface under it
    float over, under;  // how far from that a point must be to be part of it; infinite where none is
};

// Refits `followed.stiff` without the patches that stand out from it.
// It also moves each bare cell's level into `followed.smooth`, and then uses up `levels` and `bare`.
Pooled<Obstacle> find_obstacles(const Cells& cells, const Followed& followed, const ObstacleOptions& options);

}  // namespace roadplane
