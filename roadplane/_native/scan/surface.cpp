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

void fit_surface(const Grid& grid, const float* lowest, const float* tops, const SurfaceOptions& options,
                 float* surface, float* bare) {
    const size_t count = grid.side * grid.side;
    require(!options.coarse_to_fine.empty(), "the surface needs a scale");
    const Buffer<float> levels(count), weights(count), spare(count);
    level_cells(count, lowest, tops, options.flat_span, options.upright_weight, levels, weights);
    // Steps write to the two fields in turn, and the last to `surface`.
    size_t left = options.coarse_to_fine.size() + options.filling.size();
    const float* prior = nullptr;
    const auto step = [&](const float* by, const SmoothingOptions& scale) {
        float* out = left-- % 2 ? surface : spare.data();
        smooth(grid.side, levels, by, prior, scale, out);
        prior = out;
    };
    for (const SmoothingOptions& scale : options.coarse_to_fine) step(weights, scale);
    follow_slopes(grid, {levels, weights}, prior, options, bare);
    for (const SmoothingOptions& scale : options.filling) step(bare, scale);
}

}  // namespace roadplane
