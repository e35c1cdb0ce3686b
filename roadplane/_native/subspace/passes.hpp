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

struct Descent {
    double step, objective, slope;
};

// Tries so many steps from state = (B, G) to orth(B - step G) and its tangent subgradient. One is taken if the points'
// mean distance falls by `demand` times the first-order decrease, and otherwise the step is halved. A state whose G is
// zero, with an infinite objective, takes the first try to find them. It stops at a turn of less than `least`.
template <typename T>
Descent psgm(const Data<T>& data, double* state, size_t codim, Descent now, double demand, double least, size_t tries);

template <typename T>
size_t count_within(const Data<T>& data, const double* normals, size_t codim, double threshold);

}  // namespace roadplane
