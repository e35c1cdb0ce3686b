#include "scan/surface.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

void level_cells(size_t count, const float* low, const float* top, float flat_span, float upright_weight,
                 float* __restrict level, float* __restrict weight) {
    for (size_t i = 0; i < count; ++i) {
        const float span = top[i] - low[i], occupied = low[i] < INFINITE ? low[i] : 0.0f;
        level[i] = occupied + (span < flat_span ? span / 2 : 0.0f);
        weight[i] = span < flat_span ? 1.0f : (low[i] < INFINITE ? upright_weight : 0.0f);
    }
}

}  // namespace

void follow(const Cells& cells, const SurfaceOptions& options, const Followed& out) {
    const size_t side = cells.grid.side;
    const Buffer<float> weights(cells.count()), rough(cells.count()), close(cells.count()), spare(cells.count());
    level_cells(cells.count(), cells.lowest, cells.tops, options.flat_span, options.upright_weight, out.levels,
                weights);
    smooth(side, out.levels, weights, nullptr, options.coarse, spare, rough);
    smooth(side, out.levels, weights, rough, options.fine, spare, close);
    follow_slopes(cells.grid, out.levels, weights, close, options, out.bare);
    smooth(side, out.levels, out.bare, close, options.filling, spare, out.smooth);
    smooth(side, out.levels, out.bare, rough, options.stiffening, spare, out.stiff);
}

}  // namespace roadplane
