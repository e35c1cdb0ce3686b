// From all the points to one for each cell: the only ones that can shape the ground.
#pragma once

#include "terrain/squares.hpp"

namespace roadplane::terrain {

struct Cell : Point {
    double spread;  // The interquartile range of the lowest layer's heights; NaN if it has too few points.
    double count;   // Of all its points.
};

// The point at the first quartile of the cell's lowest layer. Reorders the rows.
Cell summarise(Row* first, Row* last);

}  // namespace roadplane::terrain
