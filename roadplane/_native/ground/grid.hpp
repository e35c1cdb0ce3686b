// The grid on the ground plane; roadplane/detection/ground/grid.py explains its shape.
#pragma once

#include "lanes.hpp"

namespace roadplane {

// Cells along a side, the size of the central cell, and the range at which cells are twice as wide.
using GridShape = std::tuple<size_t, float, float>;

// A point's place is its row, above its column, in 16 bits each: 9 for the cell and 7 within it.
constexpr int FRACTION_BITS = 7, PLACE_STEPS = 1 << FRACTION_BITS;

template <typename Place>
Place cell_of(Place place, std::uint32_t side) {
    return (place >> (16 + FRACTION_BITS)) * side + ((place & 0xffff) >> FRACTION_BITS);
}

#if defined(INTRINSIC)
inline Words cell_of(Words place, std::uint32_t side) {
    using Vector = decltype(INTRINSIC(cvttps_epi32, Floats{}));
    return Words(INTRINSIC(madd_epi16, Vector(place >> FRACTION_BITS & 0x1ff01ff), Vector(Words{} + (side << 16 | 1))));
}
#endif

struct Grid {
    static constexpr size_t MOST_SIDE = 1 << (16 - FRACTION_BITS);

    size_t side;
    float cell, growth, middle;

    explicit Grid(const GridShape& shape)
        : side(std::get<0>(shape)), cell(std::get<1>(shape)), growth(cell / std::get<2>(shape)), middle(side / 2.0f) {
        require(side >= 16 && side <= MOST_SIDE && side % 4 == 0 && cell > 1e-3f && growth > 0,
                "a grid needs 16 to 512 cells a side, in fours");
    }

    // Steps of a place to one unit of length. A point beyond the grid falls on its rim, two cells from the edge.
    Floats density_at(Floats x, Floats y) const {
        const Floats range = square_root(x * x + y * y);
        return float(PLACE_STEPS) / greater(cell + growth * range, range * (1 / (middle - 2.5f)));
    }

    // Of points so many steps from the middle. NaN falls in the first row or column.
    Words place_at(Floats x, Floats y) const {
        const auto fixed = [this](Floats steps) {
            return Words(convert<Ints>(greater(Floats{}, steps + middle * PLACE_STEPS)));
        };
        return fixed(y) << 16 | fixed(x);
    }

    // Whether a place so many cells from the middle is its point's own.
    template <typename T>
    auto is_within_rim(T cells_out) const {
        return cells_out < middle - 2.6f;
    }

    // The width, across the line of sight, of a cell this many cells from the middle.
    float width_at(float cells_out) const { return cell / greater(1 - growth * cells_out, 0.05f); }

    Floats width_at(Floats cells_out) const { return cell / greater(1 - growth * cells_out, all(0.05f)); }

    // Where cells' centres are, in cells from the middle.
    std::pair<Floats, Floats> centres_of(Words indices) const {
        const Floats at = convert<Floats>(Ints(indices)) + 0.5f, width = all(float(side));
        const Floats row = convert<Floats>(convert<Ints>(at / width));
        return {at - row * width - middle, row + 0.5f - middle};
    }
};

}  // namespace roadplane
