#include "scan/binning.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

// A cell's extremes are kept in steps of 2 mm, as four least values that one instruction updates: of the height,
// and of its depth under each of three limits. Over its limit, a depth wraps round to more than any true one.
constexpr float STEPS = 512;
constexpr std::int32_t NONE = INT16_MAX;

struct Extremes {
    alignas(8) std::int16_t least[4];
};

// What is added to a height, or to its negative, to give each of those.
Extremes offsets_for(std::int32_t headroom) {
    return {{0, std::int16_t(headroom + NONE - 65536), std::int16_t(2 * headroom + NONE - 65536), 0}};
}

// Subtracts the centre in the input's own precision, so that map coordinates lose none.
template <bool Bounded, typename T>
void turn(const Coordinates<T>& in, size_t count, const Placement placement, float* __restrict along,
          float* __restrict across, float* __restrict height) {
    const Axes& axes = placement.axes;
    const T centre[] = {T(placement.centre[0]), T(placement.centre[1]), T(placement.centre[2])};
    // In float32 map coordinates the centre moves by decimetres, which must not shift the points.
    Vector moved;
    for (size_t k = 0; k < 3; ++k) moved[k] = float(centre[k] - placement.centre[k]);
    const Vector shift = {dot(axes[0], moved), dot(axes[1], moved), dot(axes[2], moved)};
    const T reach = T(placement.reach) * T(placement.reach);
    for (size_t i = 0; i < count; ++i) {  // vectorised
        const T px = in.x[i], py = in.y[i], pz = in.z[i];
        const bool valid = is_valid(px, py, pz) & (!Bounded || px * px + py * py + pz * pz < reach);
        const float x = float(valid ? px - centre[0] : std::numeric_limits<T>::quiet_NaN());
        const float y = float(py - centre[1]), z = float(pz - centre[2]);
        along[i] = axes[0][0] * x + axes[0][1] * y + axes[0][2] * z + shift[0];
        across[i] = axes[1][0] * x + axes[1][1] * y + axes[1][2] * z + shift[1];
        height[i] = axes[2][0] * x + axes[2][1] * y + axes[2][2] * z + shift[2];
    }
}

// Two loops, because one would be too long a chain for the processor to overlap its steps.
void locate(const float* along, const float* across, const float* height, size_t count, const Grid grid,
            std::uint32_t* __restrict place, std::uint32_t* __restrict cell, std::int32_t* __restrict steps) {
    alignas(64) float density[BLOCK];
    const auto side = std::uint32_t(grid.side);
    for (size_t i = 0; i < count; ++i) {  // vectorised
        density[i] = grid.density_at(along[i], across[i]);
        steps[i] = std::int32_t(greater(1.5f, lesser(2 * NONE - 0.5f, height[i] * STEPS + (NONE + 0.5f)))) - NONE;
    }
    for (size_t i = 0; i < count; ++i) {  // vectorised
        place[i] = grid.place_at(along[i] * density[i], across[i] * density[i]);
        cell[i] = cell_of(place[i], side);
    }
}

// Two little-endian words for each point, which are its `Extremes`.
void pack(const std::int32_t* steps, size_t count, const Extremes offsets, std::uint32_t* __restrict words) {
    const auto word = [](std::int32_t low, std::int32_t high) {
        return (std::uint32_t(low) & 0xffff) | std::uint32_t(high) << 16;
    };
    for (size_t i = 0; i < count; ++i) {  // vectorised
        words[2 * i] = word(steps[i], offsets.least[1] - steps[i]);
        words[2 * i + 1] = word(offsets.least[2] - steps[i], -steps[i]);
    }
}

inline void lower(Extremes& cell, const std::uint32_t* words) {
#if defined(__AVX2__)
    const auto load = [](const void* from) { return _mm_loadl_epi64(static_cast<const __m128i*>(from)); };
    _mm_storel_epi64(reinterpret_cast<__m128i*>(&cell), _mm_min_epi16(load(&cell), load(words)));
#else
    Extremes point, least;
    std::memcpy(&point, words, sizeof point);
    for (size_t k = 0; k < 4; ++k) least.least[k] = lesser(cell.least[k], point.least[k]);
    cell = least;
#endif
}

void unpack(const Extremes* cells, size_t count, std::int32_t headroom, float* __restrict lowest,
            float* __restrict tops) {
    const Extremes offsets = offsets_for(headroom);
    for (size_t i = 0; i < count; ++i) {  // vectorised
        const std::int32_t low = cells[i].least[0], first = std::int16_t(offsets.least[1] - cells[i].least[1]);
        const std::int32_t second = std::int16_t(offsets.least[2] - cells[i].least[2]), last = -cells[i].least[3];
        const std::int32_t raised = 2 * low < 3 * headroom ? second : last, top = 2 * low < headroom ? first : raised;
        const float empty = low == NONE ? INFINITE : 0.0f;
        lowest[i] = float(low) * (1 / STEPS) + empty, tops[i] = float(top) * (1 / STEPS) + empty;
    }
}

}  // namespace

template <typename T>
void bin(const Cloud<T>& cloud, const Placement& placement, const Grid& grid, float headroom, std::uint32_t* places,
         float* heights, float* lowest, float* tops) {
    require(headroom > 0 && headroom < 20, "headroom must be between 0 and 20");
    const size_t cells = grid.side * grid.side;
    const auto limit = std::int32_t(headroom * STEPS);
    const Buffer<Extremes> buffer(cells, {{NONE, NONE, NONE, NONE}});
    Extremes* extremes = buffer;
    Coordinates<T> block;
    alignas(64) float along[BLOCK], across[BLOCK];
    alignas(64) std::uint32_t cell[BLOCK], words[2 * BLOCK];
    alignas(64) std::int32_t steps[BLOCK];
    const Extremes offsets = offsets_for(limit);
    // Backwards, since the cloud's end is still in the cache from the drawing of its sample.
    for (size_t blocks = (cloud.count + BLOCK - 1) / BLOCK; blocks-- > 0;) {
        const size_t start = blocks * BLOCK, size = cloud.load(start, block);
        if (placement.reach < INFINITE)
            turn<true>(block, size, placement, along, across, heights + start);
        else
            turn<false>(block, size, placement, along, across, heights + start);
        locate(along, across, heights + start, size, grid, places + start, cell, steps);
        pack(steps, size, offsets, words);
        const auto ask_for = [cloud, places, heights, next = start - lesser(start, BLOCK)](size_t i) {
            prefetch(cloud.at(next + i)), prefetch(cloud.at(next + i + 4));
            prefetch(i % 16 ? static_cast<void*>(places + next + i) : heights + next + i);
        };
        for_each_interleaved(
            size, [extremes, at = +cell, from = +words](size_t i) { lower(extremes[at[i]], from + 2 * i); }, ask_for);
    }
    // Only invalid points fall in the corner.
    extremes[0] = {{NONE, NONE, NONE, NONE}};
    unpack(extremes, cells, limit, lowest, tops);
}

template void bin(const Cloud<float>&, const Placement&, const Grid&, float, std::uint32_t*, float*, float*, float*);
template void bin(const Cloud<double>&, const Placement&, const Grid&, float, std::uint32_t*, float*, float*, float*);

}  // namespace roadplane
