// From labelled points to a planner's square cells.
#pragma once

#include "ground/grid.hpp"

namespace roadplane {

// Writes (3, N) points axes @ (x, y, height over the plane) + shift. They are NaN beyond the grid.
void unwarp(Grid grid, const std::uint32_t* places, const float* heights, size_t count, const float* elevations,
            Axes axes, Vector shift, float* points);

struct OccupancyOptions {
    size_t rows, columns;
    float cell, overhead;
};

// Points are (3, N) from the grid's corner. Writes each cell's class, as a label with 255 for unknown, and its ground's
// z.
void rasterise(const float* points, const float* heights, const std::uint8_t* labels, size_t count,
               const OccupancyOptions& options, std::uint8_t* classes, float* elevations);

// Writes the field's value under each of rows by columns places, which are at (x, y) = placing @ (column, row, 1).
void resample(Grid grid, const std::uint8_t* field, const Axes& placing, size_t rows, size_t columns,
              std::uint8_t* values);

}  // namespace roadplane
