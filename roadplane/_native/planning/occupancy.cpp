#include "planning/occupancy.hpp"

#include "buffers.hpp"
#include "ground/blocks.hpp"

namespace roadplane {
namespace {

// What a cell holds, a bit each.
constexpr std::uint32_t GROUND = 1, STANDING = 2, DEEP = 4;

// A cell's count of points, and the lead of road over other ground.
struct Tally {
    std::int32_t count, lead;
};

// By value and unaliased, so that this loop and the next vectorise.
void unwarp_block(const Grid grid, const std::uint32_t* places, const float* heights, size_t count, const Axes axes,
                  const Vector shift, float* __restrict points) {
    const auto from_middle = [&](std::uint32_t steps) {
        return (float(std::int32_t(steps)) + 0.5f) * (1.0f / (1 << FRACTION_BITS)) - grid.middle;
    };
    for (size_t i = 0; i < count; ++i) {  // vectorised
        const float x = from_middle(places[i] & 0xffff), y = from_middle(places[i] >> 16),
                    out = std::sqrt(x * x + y * y);
        const float width = grid.is_within_rim(out) ? grid.width_at(out) : NOTHING;
        const Vector level = {x * width, y * width, heights[i]};
        for (size_t k = 0; k < 3; ++k) points[3 * i + k] = dot(axes[k], level) + shift[k];
    }
}

// From what each cell holds and the sum of its elevations, to its class and their mean.
void conclude(const Tally* tallies, size_t cells, std::uint8_t* __restrict classes, float* __restrict elevations) {
    for (size_t cell = 0; cell < cells; ++cell) {  // vectorised
        // Deep points under seen ground are reflections. Alone, they may be a drop.
        const std::uint32_t holds = classes[cell], ground = tallies[cell].lead > 0 ? 1 : 2;
        const bool blocked = ((holds & STANDING) != 0) | (holds == DEEP);
        const float mean = elevations[cell] / float(greater(tallies[cell].count, 1));
        classes[cell] = std::uint8_t(holds == 0 ? 255 : blocked ? 0 : ground);
        elevations[cell] = holds ? mean : NOTHING;
    }
}

}  // namespace

void unwarp(const Grid& grid, const std::uint32_t* places, const float* heights, size_t count, const float* elevations,
            const Axes& axes, Vector shift, float* points) {
    Binned{places, count, grid.side}.for_each_block([&](size_t start, size_t size, const std::uint32_t* cell) {
        float over_plane[BLOCK];
        for (size_t i = 0; i < size; ++i) over_plane[i] = heights[start + i] + elevations[cell[i]];
        unwarp_block(grid, places + start, over_plane, size, axes, shift, points + 3 * start);
    });
}

void rasterise(const float* points, const float* heights, const std::uint8_t* labels, size_t count,
               const OccupancyOptions& options, std::uint8_t* classes, float* elevations) {
    const size_t cells = options.rows * options.columns;
    const Buffer<Tally> tallies(cells);
    std::memset(tallies, 0, cells * sizeof(Tally));
    std::fill_n(classes, cells, 0), std::fill_n(elevations, cells, 0.0f);
    const float rows = float(options.rows), columns = float(options.columns);
    for (size_t start = 0; start < count; start += BLOCK) {
        const size_t size = lesser(BLOCK, count - start);
        std::int32_t row[BLOCK], column[BLOCK], lead[BLOCK];
        std::uint32_t holds[BLOCK];  // nothing, for a point that is left out
        float elevation[BLOCK];
        for (size_t i = 0; i < size; ++i) {  // vectorised
            const float* point = points + 3 * (start + i);
            const float x = point[0] / options.cell, y = point[1] / options.cell, height = heights[start + i];
            const std::int32_t label = labels[start + i];
            const bool kept =
                (x >= 0) & (x < columns) & (y >= 0) & (y < rows) & (label <= 2) & (height < options.overhead);
            const std::uint32_t obstacle = height < -options.depth ? DEEP : STANDING, kind = label ? GROUND : obstacle;
            column[i] = std::int32_t(kept ? x : 0.0f), row[i] = std::int32_t(kept ? y : 0.0f);
            holds[i] = kept ? kind : 0, lead[i] = (label == 1) - (label == 2);
            elevation[i] = point[2] - (label ? 0 : height);
        }
        for (size_t i = 0; i < size; ++i) {
            if (!holds[i]) continue;
            const size_t cell = size_t(row[i]) * options.columns + size_t(column[i]);
            classes[cell] |= std::uint8_t(holds[i]), elevations[cell] += elevation[i];
            tallies[cell].count += 1, tallies[cell].lead += lead[i];
        }
    }
    conclude(tallies, cells, classes, elevations);
}

void resample(const Grid& grid, const std::uint8_t* field, const Axes& placing, size_t rows, size_t columns,
              std::uint8_t* values) {
    const Buffer<std::uint32_t> cells(columns + WIDTH);
    const auto [u, v, _] = placing;
    for (size_t row = 0; row < rows; ++row) {
        for (size_t column = 0; column < columns; column += WIDTH) {
            const Floats at = convert<Floats>(lane_numbers() + std::int32_t(column));
            const Floats x = at * u[0] + (float(row) * u[1] + u[2]), y = at * v[0] + (float(row) * v[1] + v[2]);
            const Floats density = grid.density_at(x, y);
            store(cells + column, cell_of(grid.place_at(x * density, y * density), std::uint32_t(grid.side)));
        }
        const std::uint32_t* cell = cells;
        for (size_t column = 0; column < columns; ++column) values[row * columns + column] = field[cell[column]];
    }
}

}  // namespace roadplane
