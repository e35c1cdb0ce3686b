// The part of a grid that is worth working on. About half of a street's has no point in it or beside it.
#pragma once

#include "ground/grid.hpp"

namespace roadplane {

// Columns, from `first` up to `last`.
struct Span {
    size_t first, last;
};

// One span for each strip of TILE rows.
class Spans {
public:
    // A span is of whole tiles.
    static constexpr size_t TILE = MOST_WIDTH, MARGIN = 2;
    const size_t side;

    // All of a field.
    explicit Spans(size_t width) : side(width), strips(width / TILE, Span{0, width}) {
        require(side > 0 && side % TILE == 0, "a field's side must be a multiple of 16");
    }

    // The tiles that hold every cell within MARGIN of a finite one.
    Spans(size_t width, const float* lowest) : Spans(width) {
        for (size_t top = 0; top < side; top += TILE) {
            size_t first = side, last = 0;
            for (size_t column = 0; column < side; column += WIDTH) {
                Floats least = all(INFINITE);
                for (size_t row = top - lesser(top, MARGIN); row < lesser(side, top + TILE + MARGIN); ++row)
                    least = lesser(least, load(lowest + row * side + column));
                if (const std::uint32_t held = bits_where(least < INFINITE))
                    first = lesser(first, column + lowest_bit(held)), last = column + highest_bit(held) + 1;
            }
            const size_t start = (first - lesser(first, MARGIN)) / TILE * TILE;
            strips[top / TILE] =
                last ? Span{start, lesser(side, (last + MARGIN + TILE - 1) / TILE * TILE)} : Span{0, 0};
        }
    }

    Span of_row(size_t row) const { return strips[lesser(row, side - 1) / TILE]; }

    // Calls visit(first) for each WIDTH cells within the spans.
    template <typename Visit>
    ALWAYS_INLINE void for_each_vector(Visit visit) const {
        for (size_t row = 0, width = side; row < width; ++row) {
            const Span span = strips[row / TILE];
            for (size_t at = row * width + span.first, end = row * width + span.last; at < end; at += WIDTH) visit(at);
        }
    }

private:
    std::vector<Span> strips;
};

}  // namespace roadplane
