// The ground's surface as a height for each cell. An empty cell's lowest and top are infinite.
#pragma once

#include "ground/hills.hpp"
#include "ground/smoothing.hpp"

namespace roadplane {

// roadplane/detection/ground/following.py explains each.
struct SurfaceOptions {
    float flat_span, upright_weight;
    std::vector<SmoothingOptions> coarse, fine, filling, stiffening;
    float near, steepest, most_rise, cliff_slope, cliff_step, depth, lower_land, eye;
    size_t least_patch;
    HillOptions hills;
};

// What the points say of each cell.
struct Cells {
    Grid grid;
    const float *lowest, *tops;
    const Spans& spans;

    size_t count() const { return grid.side * grid.side; }
};

// Only `smooth` is set outside the spans.
struct Followed {
    float* levels;  // the middle of a flat cell, and the lowest point of another
    float* bare;    // 1 for open ground, and 0 elsewhere
    float* smooth;  // the surface through the bare cells
    float* stiff;   // one that cannot climb a pallet
};

void follow(const Cells& cells, const SurfaceOptions& options, const Followed& out);

// `bare` holds a weight of 1 for each flat cell. It is left at 1 for those near the surface, and for the patches that
// chains of gentle steps join to them, and is 0 elsewhere.
void follow_slopes(const Cells& cells, const float* levels, const float* surface, const SurfaceOptions& options,
                   float* bare);

}  // namespace roadplane
