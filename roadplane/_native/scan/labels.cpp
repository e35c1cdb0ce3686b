#include "scan/labels.hpp"

namespace roadplane {

namespace {

// Where something stands, only the points at its foot are ground.
float reach_over(float lowest, float top, float ground, const LabelOptions options) {
    const float beside = lesser(options.skirt, lowest - ground + options.toe);
    return top - ground < options.thickness ? options.thickness : beside;
}

void set_each(const Cells cells, const float* levels, const float* bare, const float* smooth,
              const LabelOptions options, std::int32_t* __restrict bands) {
    for (size_t i = 0; i < cells.count(); ++i) {
        const float own = levels[i], filled = smooth[i], ground = bare[i] > 0 ? own : filled;
        bands[i] = Band::pack(ground, reach_over(cells.lowest[i], cells.tops[i], ground, options), options.depth);
    }
}

void unpack(const Cells cells, const std::int32_t* bands, float* __restrict surface, std::uint8_t* __restrict seen) {
    for (size_t i = 0; i < cells.count(); ++i) {
        surface[i] = Band::surface(bands[i]);
        seen[i] = (cells.lowest[i] - surface[i] < Band::over(bands[i])) &
                  (surface[i] - cells.tops[i] < Band::under(bands[i]));
    }
}

}  // namespace

void set_bands(const Cells& cells, const float* levels, const float* bare, const float* smooth,
               const std::vector<Obstacle>& obstacles, const LabelOptions& options, std::int32_t* bands, float* surface,
               std::uint8_t* seen) {
    set_each(cells, levels, bare, smooth, options, bands);
    for (const auto& [cell, ground, over, under] : obstacles) {
        const float usual = reach_over(cells.lowest[cell], cells.tops[cell], ground, options);
        bands[cell] = Band::pack(ground, lesser(usual, options.share_of_limit * over),
                                 lesser(options.depth, options.share_of_limit * under));
    }
    unpack(cells, bands, surface, seen);
}

void label(const Binned& points, const std::int32_t* bands, float* heights, std::uint8_t* labels) {
    points.for_each_block([=](size_t start, size_t size, const std::uint32_t* cell) {
        alignas(32) std::int32_t own[BLOCK];
        for (size_t i = 0; i < size; ++i) own[i] = bands[cell[i]];
        float* __restrict height = heights + start;
        std::uint8_t* __restrict label = labels + start;
        for (size_t i = 0; i < size; ++i) {
            const float above = height[i] - Band::surface(own[i]);
            const std::int32_t ground = (above > -Band::under(own[i])) & (above < Band::over(own[i]));
            const std::int32_t invalid = above != above;
            label[i] = std::uint8_t(ground | -invalid);
            height[i] = above;
        }
    });
}

}  // namespace roadplane
