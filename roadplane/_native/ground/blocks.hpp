// Passing over every point of a scan. An invalid point has a NaN height, which no comparison lets through.
#pragma once

#include "ground/grid.hpp"

namespace roadplane {

// Points handled at a time: few enough for their buffers to stay in the first-level cache.
constexpr size_t BLOCK = 512;

// A block is taken in eight runs, hopping between them. Neighbours in a scan often share a cell, and an update to a
// cell would otherwise wait for the one before.
constexpr size_t RUNS = 8, RUN_LENGTH = BLOCK / RUNS;

constexpr size_t interleaved(size_t turn) {
    return turn / RUNS + turn % RUNS * RUN_LENGTH;
}

// Calls visit(i) for each i below count, in that order if they are a whole block.
// Meanwhile it calls ask_for(i) for every eighth i of a whole block, to prefetch the next one.
template <typename Visit, typename Ask>
void for_each_interleaved(size_t count, Visit visit, Ask ask_for) {
    if (count == BLOCK)
        for (size_t i = 0; i < RUN_LENGTH; ++i) {
            ask_for(RUNS * i);
            for (size_t run = 0; run < RUNS; ++run) visit(i + run * RUN_LENGTH);
        }
    else
        for (size_t i = 0; i < count; ++i) visit(i);
}

template <typename Visit>
void for_each_interleaved(size_t count, Visit visit) {
    for_each_interleaved(count, visit, [](size_t) {});
}

// Each point's place on a grid.
struct Binned {
    const std::uint32_t* places;
    size_t count, side;

    // Calls visit(start, size, cell) for each block of points. Bounding the cells costs less than checking them.
    template <typename Visit>
    void for_each_block(Visit visit) const {
        alignas(64) std::uint32_t cell[BLOCK] = {};
        const auto width = std::uint32_t(side), last = width * width - 1;
        for (size_t start = 0; start < count; start += BLOCK) {
            const size_t size = lesser(BLOCK, count - start);
            for (size_t i = 0; i < size; i += WIDTH) {
                const Words own = cell_of(load_some(places + start + i, size - i, Words{}), width);
                store(cell + i, lesser(Ints(own), Ints{} + std::int32_t(last)));
            }
            visit(start, size, cell);
        }
    }
};

}  // namespace roadplane
