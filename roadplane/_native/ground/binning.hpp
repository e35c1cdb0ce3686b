// The pass that sorts a scan's points into cells.
#pragma once

#include <optional>

#include "cloud.hpp"
#include "ground/blocks.hpp"

namespace roadplane {

// A point lies at axes @ (point - centre), so the axes hold the unit too. One beyond `reach` of the origin is invalid.
struct Placement {
    std::array<double, 3> centre;
    Axes axes;
    std::optional<float> reach;  // none if every point is known to be valid
};

// Writes each point's place and height, and each cell's lowest height and its top, both infinite where it is empty.
// A top leaves out what is `headroom` or more over the plane, or twice that in a raised cell, and nothing on a hill.
// The points' arrays must end in a whole vector, as those from `take_memory` do.
template <typename T>
void bin(Cloud<T> cloud, const Placement& placement, Grid grid, float headroom, std::uint32_t* places, float* heights,
         float* lowest, float* tops);

}  // namespace roadplane
