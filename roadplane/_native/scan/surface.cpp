#include "scan/surface.hpp"

namespace roadplane {
namespace {

void level_cells(size_t count, const float* low, const float* top, float flat_span, float upright_weight,
                 float* __restrict level, float* __restrict weight) {
    for (size_t i = 0; i < count; ++i) {  // vectorised
        const float span = top[i] - low[i], occupied = low[i] < INFINITE ? low[i] : 0.0f;
        level[i] = occupied + (span < flat_span ? span / 2 : 0.0f);
        weight[i] = span < flat_span ? 1.0f : (low[i] < INFINITE ? upright_weight : 0.0f);
    }
}

}  // namespace

void follow(const Cells& cells, const SurfaceOptions& options, const Followed& out) {
    // Finer steps reach little further than the spans' margin.
    constexpr size_t WIDE = 4;
    cells.spans.for_each_row([&](size_t at, size_t count) {
        level_cells(count, cells.lowest + at, cells.tops + at, options.flat_span, options.upright_weight,
                    out.levels + at, out.bare + at);
    });
    const Weighted weighted{cells.spans, out.levels, out.bare};
    std::fill_n(out.smooth, cells.count(), 0.0f);
    smooth(weighted, options.coarse, WIDE, out.smooth);
    cells.spans.for_each_row([&](size_t at, size_t count) { std::copy_n(out.smooth + at, count, out.stiff + at); });
    smooth(weighted, options.fine, WIDE, out.smooth);
    follow_slopes(cells, out.levels, out.smooth, options, out.bare);
    smooth(weighted, options.filling, WIDE, out.smooth);
    smooth(weighted, options.stiffening, NOWHERE_BEYOND, out.stiff);
}

}  // namespace roadplane
