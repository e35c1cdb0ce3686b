// DPCP-PSGM for one plane, whose few hundred points make each step's fixed cost matter.
#pragma once

#include "lanes.hpp"

namespace roadplane {

// As `descend` in roadplane/subspace/psgm.py: so many backtracking steps towards the unit b with the least mean of
// |bᵀx|, from (0, 0, 1, 0). There are four rows of points, each `stride` long: a multiple of MOST_WIDTH, with zeros
// after the first `count`.
std::array<double, 4> descend(const float* rows, size_t count, size_t stride, double first_step, size_t steps);

}  // namespace roadplane
