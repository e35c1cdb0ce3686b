// A drive's memory: square cells that are fixed in the world. roadplane/detection/drive/ explains it.
#pragma once

#include "ground/means.hpp"
#include "options.hpp"

namespace roadplane {

// From metres along a scan's first two axes, and 1, to the memory's column, its row, and the plane's height in it.
using Placing = Axes;

struct RoadMemory {
    size_t side;
    float* beliefs;  // above 0 for road
    float* weights;
};

// Adds the ground's scores to the memory, and writes each point's label and score as the memory then has them.
// Points out of reach, and those that are not ground, keep their own.
void fuse_road(const ScoredPoints& points, const Grid& grid, const Placing& placing, const Options& options,
               const RoadMemory& memory, std::uint8_t* labels, float* scores);

struct ScanGround {
    const float* elevations;
    const bool* seen;
};

// Writes the scan's elevations, with the remembered ground in the cells that hold no point, unless the two disagree.
// The seen cells' ground then replaces the remembered, a square of `side` cells.
bool fuse_ground(const ScanGround& ground, const Binned& points, const Grid& grid, const Placing& placing,
                 const Options& options, size_t side, float* remembered, float* elevations);

}  // namespace roadplane
