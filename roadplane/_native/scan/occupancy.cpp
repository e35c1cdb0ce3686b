#include "scan/occupancy.hpp"

#include "buffers.hpp"

namespace roadplane {

constexpr float NOTHING = std::numeric_limits<float>::quiet_NaN();

void unwarp(const Grid& grid, const std::uint32_t* places, const float* heights, size_t count, const float* elevations,
            const Axes& axes, Vector shift, float* points) {
    const auto side = std::uint32_t(grid.side);
    const auto from_middle = [&](std::uint32_t steps) {
        return (float(std::int32_t(steps)) + 0.5f) * (1.0f / (1 << FRACTION_BITS)) - grid.middle;
    };
    for (size_t i = 0; i < count; ++i) {
        const float x = from_middle(places[i] & 0xffff), y = from_middle(places[i] >> 16),
                    out = std::sqrt(x * x + y * y);
        const float width = out < grid.middle - 2.6f ? grid.width_at(out) : NOTHING;
        const Vector level = {x * width, y * width,
                              heights[i] + elevations[lesser(cell_of(places[i], side), side * side - 1)]};
        for (size_t k = 0; k < 3; ++k) points[3 * i + k] = dot(axes[k], level) + shift[k];
    }
}

void rasterise(const float* points, const float* heights, const std::uint8_t* labels, size_t count,
               const OccupancyOptions& options, std::uint8_t* classes, float* elevations) {
    enum Holds : std::uint8_t { GROUND = 1, STANDING = 2, DEEP = 4 };
    const size_t cells = options.rows * options.columns;
    // The count of points, and the lead of road over other ground.
    const Buffer<std::array<float, 2>> tallies(cells, {0, 0});
    std::fill_n(classes, cells, 0), std::fill_n(elevations, cells, 0.0f);
    for (size_t i = 0; i < count; ++i) {
        const float column = points[3 * i] / options.cell, row = points[3 * i + 1] / options.cell;
        const bool inside = column >= 0 && column < float(options.columns) && row >= 0 && row < float(options.rows);
        if (!inside || labels[i] > 2 || !(heights[i] < options.overhead)) continue;
        const size_t cell = lesser(size_t(row) * options.columns + size_t(column), cells - 1);
        classes[cell] |= labels[i] ? GROUND : heights[i] < -options.depth ? DEEP : STANDING;
        elevations[cell] += points[3 * i + 2] - (labels[i] ? 0 : heights[i]);
        tallies[cell][0] += 1, tallies[cell][1] += float((labels[i] == 1) - (labels[i] == 2));
    }
    for (size_t cell = 0; cell < cells; ++cell) {
        // Deep points under seen ground are reflections. Alone, they may be a drop.
        const std::uint8_t holds = classes[cell], ground = tallies[cell][1] > 0 ? 1 : 2;
        classes[cell] = holds == 0 ? 255 : (holds & STANDING) || holds == DEEP ? 0 : ground;
        elevations[cell] = holds ? elevations[cell] / greater(tallies[cell][0], 1.0f) : NOTHING;
    }
}

}  // namespace roadplane
