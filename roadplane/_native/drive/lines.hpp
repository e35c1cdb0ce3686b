// Smoothing a polyline.
#pragma once

#include "numbers.hpp"

namespace roadplane {

using Line = std::vector<std::array<double, 3>>;

struct LineOptions {
    double step, doubling_range;  // vertices are `step` apart at the origin, and twice that at this range
    size_t passes;
};

// Spaces the vertices, and then averages each with its neighbours in every pass.
// The ends of an open line stay, and a closed line stays closed.
Line smooth_line(const Line& line, const LineOptions& options);

}  // namespace roadplane
