// The ground's surface as a height for each cell. An empty cell's lowest and top are infinite.
#pragma once

#include "scan/grid.hpp"
#include "scan/smoothing.hpp"

namespace roadplane {

// roadplane/detection/surface.py explains each.
struct SurfaceOptions {
    float flat_span, upright_weight;
    std::vector<SmoothingOptions> coarse_to_fine, filling;
    float near, steepest, most_rise, cliff_slope, cliff_step, depth, eye;
    size_t least_patch;
};

// Each cell's height and its weight, which is 1 if it is flat and 0 if it is empty.
struct Levels {
    const float *height, *weight;
};

// Writes the smooth surface; and 1 for each cell of bare ground, and 0 for the others.
void fit_surface(const Grid& grid, const float* lowest, const float* tops, const SurfaceOptions& options,
                 float* surface, float* bare);

// Writes `bare`: the flat cells near the surface, and the patches of flat ones that chains of gentle steps join to
// them.
void follow_slopes(const Grid& grid, Levels levels, const float* surface, const SurfaceOptions& options, float* bare);

}  // namespace roadplane
