// The grid on the ground plane; roadplane/detection/grid.py explains its shape.
#pragma once

#include "numbers.hpp"

namespace roadplane {

// Cells along a side, the size of the central cell, and the range at which cells are twice as wide.
using GridShape = std::tuple<size_t, float, float>;

// A point's place is its row, above its column, in 16 bits each: 9 for the cell and 7 within it.
constexpr int FRACTION_BITS = 7;

inline std::uint32_t cell_of(std::uint32_t place, std::uint32_t side) {
    return (place >> (16 + FRACTION_BITS)) * side + ((place & 0xffff) >> FRACTION_BITS);
}

struct Grid {
    static constexpr size_t MOST_SIDE = 1 << (16 - FRACTION_BITS);

    size_t side;
    float cell, growth, middle;

    explicit Grid(const GridShape& shape)
        : side(std::get<0>(shape)), cell(std::get<1>(shape)), growth(cell / std::get<2>(shape)), middle(side / 2.0f) {
        require(side >= 16 && side <= MOST_SIDE && cell > 1e-3f && growth > 0, "a grid needs 16 to 512 cells a side");
    }

    // Cells to one unit of length at a place. A place beyond the grid falls on its rim, two cells from the edge.
    float density_at(float x, float y) const {
        const float range = std::sqrt(x * x + y * y);
        return 1 / greater(cell + growth * range, range * (1 / (middle - 2.5f)));
    }

    // Of a point so many cells from the middle. NaN falls in the first row or column.
    std::uint32_t place_at(float x, float y) const {
        const auto fixed = [this](float cells) {
            return std::uint32_t(std::int32_t(greater(0.0f, cells + middle) * (1 << FRACTION_BITS)));
        };
        return fixed(y) << 16 | fixed(x);
    }

    std::uint32_t index_of(float x, float y) const { return cell_of(place_at(x, y), std::uint32_t(side)); }

    // The width, across the line of sight, of a cell this many cells from the middle.
    float width_at(float cells_out) const { return cell / greater(1 - growth * cells_out, 0.05f); }

    // Where a cell's centre is, in cells from the middle.
    std::pair<float, float> centre_of(size_t index) const {
        const auto at = std::uint32_t(index), width = std::uint32_t(side);
        return {float(at % width) + 0.5f - middle, float(at / width) + 0.5f - middle};
    }
};

}  // namespace roadplane
