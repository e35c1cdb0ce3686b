// Robust local means over blocks of cells, from which smooth surfaces are built.
#pragma once

#include "numbers.hpp"

namespace roadplane {

struct SmoothingOptions {
    size_t block;   // cells each way; a mean reaches about three blocks
    float reach;    // Tukey's weight falls to zero this far above the prior, and twice as far below
    float inertia;  // the weight of a residual of zero in each block
};

// The prior plus the local mean of the levels' residuals from it. A null prior is zero.
void smooth(size_t side, const float* levels, const float* weights, const float* prior, const SmoothingOptions& options,
            float* out);

// Each scale in turn, starting from the prior. `spare` is a field to work in.
void smooth(size_t side, const float* levels, const float* weights, const float* prior,
            const std::vector<SmoothingOptions>& scales, float* spare, float* out);

}  // namespace roadplane
