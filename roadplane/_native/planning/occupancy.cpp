#include "planning/occupancy.hpp"

#include "buffers.hpp"
#include "ground/blocks.hpp"

namespace roadplane {
namespace {

// Of the points in a cell: their count, those that stand, the lead of road over other ground, and their elevations.
using Tally = float __attribute__((vector_size(16)));

}  // namespace

void unwarp(const Grid grid, const std::uint32_t* places, const float* heights, size_t count, const float* elevations,
            const Axes axes, const Vector shift, float* points) {
    Binned{places, count, grid.side}.for_each_block([=](size_t start, size_t size, const std::uint32_t* cell) {
        alignas(64) float x[BLOCK], y[BLOCK], z[BLOCK];
        for (size_t i = 0; i < size; ++i) z[i] = heights[start + i] + elevations[cell[i]];
        for (size_t i = 0; i < size; i += WIDTH) {
            const auto from_middle = [&](Words steps) {
                return (convert<Floats>(Ints(steps)) + 0.5f) * (1.0f / PLACE_STEPS) - grid.middle;
            };
            const Words own = load_some(places + start + i, size - i, Words{});
            const Floats u = from_middle(own & 0xffff), v = from_middle(own >> 16), out = square_root(u * u + v * v);
            const Floats width = grid.is_within_rim(out) ? grid.width_at(out) : all(NOTHING);
            store(x + i, u * width), store(y + i, v * width);
            prefetch(places + start + i, BLOCK), prefetch(heights + start + i, BLOCK);
        }
        for (size_t k = 0; k < 3; ++k) {
            float* __restrict along = points + k * count + start;
            for (size_t i = 0; i < size; ++i) along[i] = dot(axes[k], {x[i], y[i], z[i]}) + shift[k];
        }
    });
}

void rasterise(const float* points, const float* heights, const std::uint8_t* labels, size_t count,
               const OccupancyOptions& options, std::uint8_t* classes, float* elevations) {
    // Few cells hold a point. Until the end, the elevation of one that does is the number of its tally,
    // and as a number NaN is larger than any.
    const size_t cells = options.rows * options.columns;
    std::fill_n(classes, cells, 255), std::fill_n(elevations, cells, NOTHING);
    const Buffer<Tally> tallies(lesser(count, cells) + 1);
    const Buffer<std::int32_t> held(lesser(count, cells) + 1);
    std::int32_t numbers = 0;
    const float rows = float(options.rows), columns = float(options.columns), per_cell = 1 / options.cell;
    for (size_t start = 0; start < count; start += BLOCK) {
        const size_t size = lesser(BLOCK, count - start);
        std::int32_t cell[BLOCK];  // -1 for a point that is left out
        alignas(32) float terms[4 * BLOCK];
        for (size_t i = 0; i < size; ++i) {  // vectorised
            const float *point = points + start + i, height = heights[start + i];
            const float x = point[0] * per_cell, y = point[count] * per_cell;
            const std::int32_t label = labels[start + i];
            const bool kept =
                (x >= 0) & (x < columns) & (y >= 0) & (y < rows) & (label <= 2) & (height < options.overhead);
            cell[i] = std::int32_t(kept ? y : 0.0f) * std::int32_t(options.columns) + std::int32_t(kept ? x : -1.0f);
            terms[4 * i] = 1, terms[4 * i + 1] = label ? 0.0f : 1.0f, terms[4 * i + 2] = float(3 - 2 * label);
            terms[4 * i + 3] = point[2 * count] - (label ? 0.0f : height);
        }
        for_each_interleaved(size, [&](size_t i) {
            if (cell[i] < 0) return;
            // Without a branch, which would go either way.
            const std::int32_t number = lesser(numbers, load_as<std::int32_t>(elevations + cell[i]));
            held[numbers] = cell[i], tallies[numbers] = Tally{}, numbers += number == numbers;
            std::memcpy(elevations + cell[i], &number, sizeof number);
            tallies[number] += load_as<Tally>(terms + 4 * i);
        });
    }
    for (std::int32_t number = 0; number < numbers; ++number) {
        const Tally tally = tallies[number];
        classes[held[number]] = std::uint8_t((tally[1] == 0) * (1 + (tally[2] <= 0)));
        elevations[held[number]] = tally[3] / tally[0];
    }
}

void resample(const Grid grid, const std::uint8_t* field, const Axes& placing, size_t rows, size_t columns,
              std::uint8_t* values) {
    const Buffer<std::uint32_t> cells(columns + WIDTH);
    std::uint32_t* const cell = cells;
    const Vector u = placing[0], v = placing[1];
    for (size_t row = 0; row < rows; ++row, values += columns) {
        const auto for_each_place = [=](auto visit) {
            for (size_t column = 0; column < columns; column += WIDTH) {
                const Floats at = convert<Floats>(lane_numbers() + std::int32_t(column));
                const Floats x = at * u[0] + (float(row) * u[1] + u[2]), y = at * v[0] + (float(row) * v[1] + v[2]);
                store(cell + column, visit(x, y, load_as<Floats>(cell + column)));
            }
        };
        // Two loops, because one would be too long a chain for the processor to overlap its steps.
        for_each_place([=](Floats x, Floats y, Floats) { return grid.density_at(x, y); });
        for_each_place([=](Floats x, Floats y, Floats density) {
            return cell_of(grid.place_at(x * density, y * density), std::uint32_t(grid.side));
        });
#pragma GCC unroll 8
        for (size_t column = 0; column < columns; ++column) values[column] = field[cell[column]];
    }
}

}  // namespace roadplane
