#include "ground/patches.hpp"

namespace roadplane {
namespace {

// A count of cells, and the sums of their x, y and squared range.
using Moments = float __attribute__((vector_size(16)));

bool is_short(Moments patch, float longest) {
    const float count = patch[0], x = patch[1], y = patch[2], squares = patch[3];
    return 12 * (squares * count - (x * x + y * y)) < longest * longest * count * count;
}

// Cells are numbered from 1, in the list's order. Writes, at each one's number, that of its patch's first cell.
void join(const List& cells, size_t side, std::uint32_t* patch) {
    // For the row above a cell, the patch of each cell in it or 0. Only what will be read is set.
    const Buffer<std::uint32_t> field(side * side);
    for (const std::uint32_t cell : cells) std::fill_n(field + (cell - side - 1), 3, 0);
    const Buffer<std::array<std::uint32_t, 2>> meetings(cells.size() + 1);
    size_t met = 0;
    std::uint32_t own = 0, last_cell = 0, last_patch = 0;
    for (const std::uint32_t cell : cells) {
        // Those that touch each other are joined already, so only these two can be in different patches.
        const volatile std::uint32_t* above = field + (cell - side);  // a wider load would wait for the stores
        const std::uint32_t beside = last_patch & -std::uint32_t(cell == last_cell + 1), straight_above = above[0];
        const std::uint32_t left = greater(beside, +above[-1]), right = greater(straight_above, +above[1]);
        meetings[met] = {left, right}, met += (left != 0) & (right != 0) & (left != right) & (straight_above == 0);
        ++own, last_cell = cell, last_patch = lesser(lesser(left - 1, right - 1), own - 1) + 1;
        field[cell] = patch[own] = last_patch;
    }
    for (size_t i = 0; i < met; ++i) join_sets(patch, meetings[i][0], meetings[i][1]);
    for (std::uint32_t number = 1; number <= own; ++number) patch[number] = patch[patch[number]];
}

}  // namespace

List take_short_patches(const Grid& grid, List& cells, float longest) {
    keep(cells, [side = grid.side](size_t cell) { return (cell > side) & (cell + side + 1 < side * side); });
    const size_t count = cells.size();
    const Buffer<std::uint32_t> patch(count + 1);
    join(cells, grid.side, patch);

    const Buffer<Moments> moments(count + 1, Moments{});
    for (size_t first = 0; first < count; first += WIDTH) {
        const auto [u, v] = grid.centres_of(load_some(cells, first));
        const Floats width = grid.width_at(square_root(u * u + v * v)), x = u * width, y = v * width;
        const Floats squares = x * x + y * y;
        for (size_t k = 0; k < lesser(WIDTH, count - first); ++k)
            moments[patch[first + k + 1]] += Moments{1, x[k], y[k], squares[k]};
    }

    List taken(count);
    size_t short_ones = 0, long_ones = 0;
    for (size_t i = 0; i < count; ++i) {
        const bool is_taken = is_short(moments[patch[i + 1]], longest);
        taken[short_ones] = cells[long_ones] = cells[i];
        short_ones += is_taken, long_ones += !is_taken;
    }
    taken.resize(short_ones), cells.resize(long_ones);
    return taken;
}

}  // namespace roadplane
