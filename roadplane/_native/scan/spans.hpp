// The part of a grid that is worth working on. About half of a street's has no point in it or beside it.
#pragma once

#include "scan/grid.hpp"

namespace roadplane {

// Columns, from `first` up to `last`.
struct Span {
    size_t first, last;

    bool is_empty() const { return first >= last; }
    Span with(Span other) const {
        return is_empty()         ? other
               : other.is_empty() ? *this
                                  : Span{lesser(first, other.first), greater(last, other.last)};
    }
};

// One span for each strip of TILE rows.
class Spans {
public:
    // A span starts at a whole tile, and is a whole number of steps long, which is a vector of bytes.
    static constexpr size_t TILE = 16, STEP = 32, MARGIN = 2;
    const size_t side;

    // All of a field.
    explicit Spans(size_t width) : side(width), strips((width + TILE - 1) / TILE, Span{0, width}) {}

    // The whole tiles that hold every cell within MARGIN of a finite one.
    Spans(size_t width, const float* lowest) : side(width) {
        require(side % STEP == 0 && side <= Grid::MOST_SIDE, "a grid's side must be a multiple of 32");
        for (size_t top = 0; top < side; top += TILE) {
            float columns[Grid::MOST_SIDE];
            std::fill_n(columns, side, INFINITE);
            for (size_t row = top - lesser(top, MARGIN); row < lesser(side, top + TILE + MARGIN); ++row)
                for (size_t i = 0; i < side / STEP * STEP; ++i) columns[i] = lesser(columns[i], lowest[row * side + i]);
            size_t first = 0, last = side;
            while (first < last && columns[first] == INFINITE) ++first;
            while (first < last && columns[last - 1] == INFINITE) --last;
            const size_t start = (first - lesser(first, MARGIN)) / TILE * TILE;
            const size_t length = lesser(side, (lesser(side, last + MARGIN) - start + STEP - 1) / STEP * STEP);
            const size_t end = lesser(side, start + length);
            strips.push_back(first < last ? Span{end - length, end} : Span{0, 0});
        }
    }

    Span of_row(size_t row) const { return strips[lesser(row, side - 1) / TILE]; }

    // Calls visit(start, count) with the cells of each row. Not for the spans of a whole field.
    template <typename Visit>
    void for_each_row(Visit visit) const {
        for (size_t row = 0; row < side; ++row)
            if (const Span span = of_row(row); !span.is_empty())
                visit(row * side + span.first, (span.last - span.first) / STEP * STEP);
    }

private:
    std::vector<Span> strips;
};

}  // namespace roadplane
