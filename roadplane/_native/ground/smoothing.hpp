// Robust local means over blocks of cells, from which smooth surfaces are built.
#pragma once

#include "ground/spans.hpp"

namespace roadplane {

struct Scale {
    size_t block;   // cells each way; a mean reaches about three blocks
    float reach;    // Tukey's weight falls to zero this far above the prior, and twice as far below
    float inertia;  // the weight of a residual of zero in each block
};

// Fields that are read within the spans alone.
struct Weighted {
    const Spans& spans;
    const float *levels, *weights;
};

// Adds to the surface the local mean of the levels' residuals from it. Outside the spans it does so only for blocks
// of at least `least_beyond` cells.
void smooth(const Weighted& cells, const Scale& scale, size_t least_beyond, float* surface);

constexpr size_t NOWHERE_BEYOND = SIZE_MAX;

}  // namespace roadplane
