// The middle of a scan's grid, which is all that the road network sees.
#pragma once

#include "buffers.hpp"
#include "ground/blocks.hpp"

namespace roadplane {

// Cells a side, which reach 47 m each way.
constexpr int WINDOW = 144;
constexpr int CHANNELS = 8;
// The network answers for squares of 2 by 2 cells, each as 4 by 4 half cells.
constexpr int SQUARES = WINDOW / 2, HALF_CELLS = 16, ANSWERS = SQUARES * SQUARES * HALF_CELLS;

inline float from_middle(std::int32_t cell) {
    return float(cell) - (WINDOW - 1) / 2.0f;
}

inline float cells_out(std::int32_t row, std::int32_t column) {
    return std::sqrt(from_middle(row) * from_middle(row) + from_middle(column) * from_middle(column));
}

// Where the answer is for a row and column of half cells.
inline std::int32_t answer_at(std::int32_t row, std::int32_t column) {
    return ((row >> 2) * SQUARES + (column >> 2)) * HALF_CELLS + (row & 3) * 4 + (column & 3);
}

// A point's row and column in the window, in half cells. They are outside it for a far point.
struct HalfCell {
    std::int32_t row, column;

    HalfCell(std::uint32_t place, size_t side)
        : row(std::int32_t(place >> (15 + FRACTION_BITS)) + WINDOW - std::int32_t(side)),
          column(std::int32_t((place & 0xffff) >> (FRACTION_BITS - 1)) + WINDOW - std::int32_t(side)) {}

    bool inside() const { return (std::uint32_t(row) < 2 * WINDOW) & (std::uint32_t(column) < 2 * WINDOW); }
    std::int32_t cell() const { return (row >> 1) * WINDOW + (column >> 1); }

    // Where the network's answer for it is, or for the nearest one in the window.
    std::int32_t answer() const {
        return answer_at(lesser(greater(row, 0), 2 * WINDOW - 1), lesser(greater(column, 0), 2 * WINDOW - 1));
    }
};

}  // namespace roadplane
