// Passes over the data for the subspace solvers. A basis is (codim, D), one row a normal.
#pragma once

#include "numbers.hpp"

namespace roadplane {

// (D, n), one row a coordinate.
template <typename T>
struct Data {
    const T* rows;
    size_t dimension, count;
};

// From state = (B, G), writes orth(B - step G) and its tangent subgradient to `out`, which may be `state`.
// Returns the points' mean distance from the new subspace, and the subgradient's norm.
template <typename T>
std::pair<double, double> psgm_step(const Data<T>& data, const double* state, size_t codim, double step, double* out);

template <typename T>
size_t count_within(const Data<T>& data, const double* normals, size_t codim, double threshold);

}  // namespace roadplane
