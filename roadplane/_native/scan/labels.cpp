#include "scan/labels.hpp"

#include "buffers.hpp"

namespace roadplane {

namespace {

// Where something stands, only the points at its foot are ground.
float reach_over(float lowest, float top, float ground, const LabelOptions options) {
    const float beside = lesser(options.skirt, lowest - ground + options.toe);
    return top - ground < options.thickness ? options.thickness : beside;
}

// Replaces the smooth surface by the band's. Returns whether the cell holds ground.
bool set_band(float lowest, float top, std::int32_t band, float& surface) {
    surface = Band::surface(band);
    return (lowest - surface < Band::over(band)) & (surface - top < Band::under(band));
}

void set_each(size_t count, const float* lowest, const float* tops, const float* levels, const float* bare,
              const LabelOptions options, std::int32_t* __restrict bands, float* __restrict surface,
              std::uint8_t* __restrict seen) {
    for (size_t i = 0; i < count; ++i) {  // vectorised
        const float own = levels[i], filled = surface[i], ground = bare[i] > 0 ? own : filled;
        bands[i] = Band::pack(ground, reach_over(lowest[i], tops[i], ground, options), options.depth);
        seen[i] = set_band(lowest[i], tops[i], bands[i], surface[i]);
    }
}

}  // namespace

void find_bands(const Cells& cells, const BandOptions& given, const Bands& out) {
    // Of the size that binning has just given back, which is still in the cache.
    const Buffer<float> pair(2 * cells.count()), stiff(cells.count());
    float *levels = pair, *bare = levels + cells.count();
    const Followed followed{levels, bare, out.surface, stiff};
    follow(cells, given.surface, followed);
    const std::vector<Obstacle> obstacles = find_obstacles(cells, followed, given.obstacles);
    const LabelOptions options = given.labels;
    std::fill_n(out.packed, cells.count(), 0), std::fill_n(out.seen, cells.count(), 0);
    cells.spans.for_each_row([&](size_t at, size_t count) {
        set_each(count, cells.lowest + at, cells.tops + at, levels + at, bare + at, options, out.packed + at,
                 out.surface + at, out.seen + at);
    });
    for (const auto& [cell, ground, over, under] : obstacles) {
        const float usual = reach_over(cells.lowest[cell], cells.tops[cell], ground, options);
        out.packed[cell] = Band::pack(ground, lesser(usual, options.share_of_limit * over),
                                      lesser(options.depth, options.share_of_limit * under));
        out.seen[cell] = set_band(cells.lowest[cell], cells.tops[cell], out.packed[cell], out.surface[cell]);
    }
}

void label(const Binned& points, const std::int32_t* bands, float* heights, std::uint8_t* labels) {
    points.for_each_block([=](size_t start, size_t size, const std::uint32_t* cell) {
        alignas(64) std::int32_t own[BLOCK];
        const size_t next = lesser(start + BLOCK, points.count - size);
        size_t done = 0;
        for (; done + 16 <= size; done += 16) {
            prefetch(points.places + next + done), prefetch(heights + next + done);
            for (size_t i = done; i < done + 16; ++i) own[i] = bands[cell[i]];
        }
        for (size_t i = done; i < size; ++i) own[i] = bands[cell[i]];
        float* __restrict height = heights + start;
        std::uint8_t* __restrict label = labels + start;
        for (size_t i = 0; i < size; ++i) {  // vectorised
            const float above = height[i] - Band::surface(own[i]);
            const std::int32_t ground = (above > -Band::under(own[i])) & (above < Band::over(own[i]));
            const std::int32_t invalid = above != above;
            label[i] = std::uint8_t(ground | -invalid);
            height[i] = above;
        }
    });
}

}  // namespace roadplane
