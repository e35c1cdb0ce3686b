// A first surface, from the ground's profile along each bearing. Smoothing alone cannot cross the gaps between a
// sparse sensor's rings on a hill, since it knows no slope.
#pragma once

#include "ground/grid.hpp"

namespace roadplane {

// roadplane/detection/ground/following.py explains each.
struct HillOptions {
    float sure_step, sure_bend, most_step, most_bend, most_miss, baseline, steepest, longest_gap, lowest;
};

// Writes a height for every cell. A cell is flat if its points span less than `flat_span`. `eye` is the sensor's
// height.
void find_hills(const Grid& grid, const float* lowest, const float* tops, float flat_span, float eye,
                const HillOptions& options, float* surface);

}  // namespace roadplane
