// Marching squares along the road's boundary.
#pragma once

#include "numbers.hpp"

namespace roadplane {

struct ScoreFields {
    size_t side;
    const float *filled, *seen, *scores, *heights;
};

struct Crossing {
    double column, row;  // in cells from the grid's corner
    double height;       // of the road beside it
    double contrast;     // the greatest score seen beside it, less the least
    double contour;
};

// The vertices of the contours at which `filled` is a half, where both road and other ground were seen beside them.
// The road is on the left, and a closed contour repeats its first. Contours stop `rim` cells from the grid's edge.
std::vector<Crossing> trace(const ScoreFields& fields, size_t rim);

}  // namespace roadplane
