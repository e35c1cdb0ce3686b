#include "ground/surface.hpp"

namespace roadplane {
namespace {

void level_cells(const Cells& cells, float flat_span, float upright_weight, const Followed& out) {
    cells.spans.for_each_vector([=, lowest = cells.lowest, tops = cells.tops](size_t at) {
        const Floats low = load(lowest + at), span = load(tops + at) - low;
        store(out.levels + at, (low < INFINITE ? low : 0) + (span < flat_span ? span / 2 : 0));
        store(out.bare + at, span < flat_span ? all(1) : (low < INFINITE ? all(upright_weight) : 0));
    });
}

}  // namespace

void follow(const Cells& cells, const SurfaceOptions& options, const Followed& out) {
    // Finer steps reach little further than the spans' margin.
    constexpr size_t WIDE = 4;
    level_cells(cells, options.flat_span, options.upright_weight, out);
    const Weighted weighted{cells.spans, out.levels, out.bare};
    find_hills(cells.grid, cells.lowest, cells.tops, options.flat_span, options.eye, options.hills, out.smooth);
    smooth(weighted, options.coarse, WIDE, out.smooth);
    cells.spans.for_each_vector([out](size_t at) { store(out.stiff + at, load(out.smooth + at)); });
    smooth(weighted, options.fine, WIDE, out.smooth);
    follow_slopes(cells, out.levels, out.smooth, options, out.bare);
    smooth(weighted, options.filling, WIDE, out.smooth);
    smooth(weighted, options.stiffening, NOWHERE_BEYOND, out.stiff);
}

}  // namespace roadplane
