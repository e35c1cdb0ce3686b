#include "ground/steps.hpp"

namespace roadplane {

void level_cells(const Cells& cells, const Options& options) {
    // The lowest point of a cell that is not flat may be ground, or a car's sill.
    constexpr float UPRIGHT_WEIGHT = 0.03f;
    const float flat_span = options["flat_span"];
    cells.spans.for_each_vector([cells, flat_span](size_t at) {
        const Floats low = load(cells.lowest + at), span = load(cells.tops + at) - low;
        store(cells.levels + at, (low < INFINITE ? low : 0) + (span < flat_span ? span / 2 : 0));
        store(cells.bare + at, span < flat_span ? all(1) : (low < INFINITE ? all(UPRIGHT_WEIGHT) : 0));
    });
}

}  // namespace roadplane
