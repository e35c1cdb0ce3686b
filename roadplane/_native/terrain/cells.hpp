// From all the points to one for each cell: the only ones that can shape the ground.
#pragma once

#include "terrain/squares.hpp"

namespace roadplane::terrain {

// A point of the cell's lowest layer, and what else the cell holds.
struct Cell : Point {
    float spread;           // The interquartile range of that layer's heights; NaN if it has too few points.
    float count;            // Of all the points.
    float top;              // How far over the point nine tenths of them end.
    std::uint16_t upright;  // 1 if the layer is the foot of a wall, a car or a bush, and so may be above unseen ground.
    std::uint16_t barred;   // Not 0 if the point is known to be no ground.
};

// Reorders the rows. `barred` has a value at each one's index, or is null.
Cell summarise(Row* first, Row* last, const std::uint8_t* barred);

}  // namespace roadplane::terrain
