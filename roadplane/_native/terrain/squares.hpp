// Points grouped by the squares of one grid that is fixed to the map's origin, whatever part of the map is at hand.
#pragma once

#include <numeric>
#include <unordered_map>

#include "numbers.hpp"

namespace roadplane::terrain {

struct Point {
    double x, y, z;
};

// Metres. The ground is described by one point for each cell.
constexpr double CELL = 0.5;
constexpr int BLOCK_BITS = 6, BLOCK_CELLS = 1 << 2 * BLOCK_BITS;

inline bool is_placed(const Point& p) {
    return std::abs(p.x) < FARTHEST && std::abs(p.y) < FARTHEST && std::abs(p.z) < FARTHEST;
}

// Quicker than std::floor where the processor has no instruction for it.
inline std::int64_t round_down(double value) {
    const auto whole = std::int64_t(value);
    return whole - (value < double(whole));
}

inline std::uint64_t scramble(std::uint64_t a, std::uint64_t b) {
    std::uint64_t mixed = a * 0x9E3779B97F4A7C15u + b * 0xC2B2AE3D27D4EB4Fu;
    mixed = (mixed ^ mixed >> 31) * 0xD6E8FEB86659FD93u;
    return mixed ^ mixed >> 32;
}

// Cells are counted from beyond the farthest valid point, so that their numbers are positive.
inline std::uint64_t cell_number(double metres) {
    return std::uint64_t(round_down(metres / CELL) + (std::int64_t(1) << 36));
}

inline std::uint64_t block_of(const Point& p) {
    return cell_number(p.y) >> BLOCK_BITS << 32 | cell_number(p.x) >> BLOCK_BITS;
}

// Each cell's place along Hilbert's curve through a block, which ends beside the next block's start.
inline const auto HILBERT = [] {
    constexpr unsigned SIDE = 1 << BLOCK_BITS;
    std::array<std::uint16_t, BLOCK_CELLS> places{};
    for (unsigned cell = 0; cell < BLOCK_CELLS; ++cell)
        for (unsigned half = SIDE / 2, x = cell % SIDE, y = cell / SIDE; half; half /= 2) {
            const unsigned right = (x & half) != 0, above = (y & half) != 0;
            places[cell] += std::uint16_t(half * half * (3 * right ^ above));
            if (!above && right) x = ~x, y = ~y;
            if (!above) std::swap(x, y);
        }
    return places;
}();

inline unsigned place_in_block(const Point& p) {
    constexpr unsigned LAST = (1 << BLOCK_BITS) - 1;
    return HILBERT[(cell_number(p.y) & LAST) << BLOCK_BITS | (cell_number(p.x) & LAST)];
}

struct Row {
    Point point;
    std::uint32_t index, place;
};

// Calls visit(first, last) with the rows of each occupied cell. Successive cells are mostly neighbours, and their
// order does not depend on the rows'. Rows for which read(i) is not placed are left out.
template <typename Read, typename Visit>
void for_each_cell(size_t count, Read read, Visit visit) {
    std::unordered_map<std::uint64_t, std::vector<std::uint32_t>> members;
    std::uint64_t last_block = 0;
    std::vector<std::uint32_t>* list = nullptr;
    for (size_t i = 0; i < count; ++i) {
        const Point p = read(i);
        if (!is_placed(p)) continue;
        if (const std::uint64_t block = block_of(p); block != last_block) list = &members[last_block = block];
        list->push_back(std::uint32_t(i));
    }
    std::vector<std::uint64_t> blocks;
    for (const auto& block : members) blocks.push_back(block.first);
    std::sort(blocks.begin(), blocks.end());

    std::vector<Row> rows, given;
    std::vector<std::uint32_t> ends(BLOCK_CELLS + 1);
    for (std::uint64_t block : blocks) {
        const std::vector<std::uint32_t> own = std::move(members[block]);
        const size_t size = own.size();
        rows.resize(size), given.resize(size);
        std::fill(ends.begin(), ends.end(), 0);
        for (size_t i = 0; i < size; ++i) {
            const Point p = read(own[i]);
            given[i] = {p, own[i], place_in_block(p)}, ++ends[given[i].place + 1];
        }
        std::partial_sum(ends.begin(), ends.end(), ends.begin());
        for (const Row& row : given) rows[ends[row.place]++] = row;
        for (size_t first = 0; first < size;) {
            const size_t last = ends[rows[first].place];
            visit(rows.data() + first, rows.data() + last);
            first = last;
        }
    }
}

}  // namespace roadplane::terrain
