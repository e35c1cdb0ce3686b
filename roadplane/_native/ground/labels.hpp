// The pass that labels a scan's points.
#pragma once

#include "ground/blocks.hpp"
#include "ground/obstacles.hpp"

namespace roadplane {

// roadplane/detection/ground/labelling.py explains each.
struct LabelOptions {
    float thickness, depth, skirt, toe, share_of_limit;
};

struct BandOptions {
    SurfaceOptions surface;
    ObstacleOptions obstacles;
    LabelOptions labels;
};

struct Labelled {
    float* surface;      // a bare cell's is its own level
    std::uint8_t* seen;  // whether the cell holds ground
    // These two end in a whole vector, as arrays from `take_memory` do.
    float* heights;        // given over the plane, and left over the surface
    std::uint8_t* labels;  // 1 within the cell's band, 255 for an invalid point, and else 0
};

// Follows the surface, finds what is low on it, gives each cell a band about it, and labels the points by that.
void label_ground(const Cells& cells, const Binned& points, const BandOptions& options, const Labelled& out);

}  // namespace roadplane
