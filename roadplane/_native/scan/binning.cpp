#include "scan/binning.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

// A cell's extremes are kept in steps of 2 mm, as four least values that one instruction updates: of the height,
// and of its negative under each of three limits.
constexpr float STEPS = 512;
constexpr std::int32_t NONE = INT16_MAX;

struct Extremes {
    alignas(8) std::int16_t least[4];
};

// Subtracts the centre in the input's own precision, so that map coordinates lose none.
template <typename T>
void turn(const Coordinates<T>& in, size_t count, const Placement placement, float* __restrict along,
          float* __restrict across, float* __restrict height) {
    const Axes& axes = placement.axes;
    const T centre[] = {T(placement.centre[0]), T(placement.centre[1]), T(placement.centre[2])};
    // In float32 map coordinates the centre moves by decimetres, which must not shift the points.
    Vector moved;
    for (size_t k = 0; k < 3; ++k) moved[k] = float(centre[k] - placement.centre[k]);
    const Vector shift = {dot(axes[0], moved), dot(axes[1], moved), dot(axes[2], moved)};
    const T reach = T(placement.reach) * T(placement.reach);
    for (size_t i = 0; i < count; ++i) {
        const T px = in.x[i], py = in.y[i], pz = in.z[i];
        const bool valid = is_valid(px, py, pz) & (px * px + py * py + pz * pz < reach);
        const float x = float(valid ? px - centre[0] : std::numeric_limits<T>::quiet_NaN());
        const float y = float(py - centre[1]), z = float(pz - centre[2]);
        along[i] = axes[0][0] * x + axes[0][1] * y + axes[0][2] * z + shift[0];
        across[i] = axes[1][0] * x + axes[1][1] * y + axes[1][2] * z + shift[1];
        height[i] = axes[2][0] * x + axes[2][1] * y + axes[2][2] * z + shift[2];
    }
}

// Two loops, because one would be too long a chain for the processor to overlap its steps.
void locate(const float* along, const float* across, size_t count, const Grid grid, std::uint32_t* __restrict place,
            std::uint32_t* __restrict cell) {
    alignas(32) float density[BLOCK];
    for (size_t i = 0; i < count; ++i) density[i] = grid.density_at(along[i], across[i]);
    for (size_t i = 0; i < count; ++i) {
        place[i] = grid.place_at(along[i] * density[i], across[i] * density[i]);
        cell[i] = cell_of(place[i], std::uint32_t(grid.side));
    }
}

void pack(const float* height, size_t count, std::int32_t headroom, std::uint32_t* __restrict pairs) {
    const auto pair = [](std::int32_t low, std::int32_t high) {
        return (std::uint32_t(low) & 0xffff) | std::uint32_t(high) << 16;
    };
    for (size_t i = 0; i < count; ++i) {
        // NaN becomes NONE, and so changes nothing.
        const float bounded = greater(float(1 - NONE), lesser(float(NONE), height[i] * STEPS));
        const std::int32_t up = std::int32_t(bounded + (NONE + 0.5f)) - NONE;
        pairs[2 * i] = pair(up, up < headroom ? -up : NONE);
        pairs[2 * i + 1] = pair(up < 2 * headroom ? -up : NONE, up < NONE ? -up : NONE);
    }
}

inline void lower(Extremes& cell, const std::uint32_t* pairs) {
#if defined(__AVX2__)
    const auto load = [](const void* from) { return _mm_loadl_epi64(static_cast<const __m128i*>(from)); };
    _mm_storel_epi64(reinterpret_cast<__m128i*>(&cell), _mm_min_epi16(load(&cell), load(pairs)));
#else
    Extremes point, least;
    std::memcpy(&point, pairs, sizeof point);
    for (size_t k = 0; k < 4; ++k) least.least[k] = lesser(cell.least[k], point.least[k]);
    cell = least;
#endif
}

void unpack(const Extremes* cells, size_t count, std::int32_t headroom, float* __restrict lowest,
            float* __restrict tops) {
    for (size_t i = 0; i < count; ++i) {
        const std::int32_t low = cells[i].least[0], first = cells[i].least[1], second = cells[i].least[2],
                           last = cells[i].least[3];
        const std::int32_t top = -(2 * low < headroom ? first : 2 * low < 3 * headroom ? second : last);
        const float bottom = float(low) * (1 / STEPS), summit = float(top) * (1 / STEPS);
        lowest[i] = low == NONE ? INFINITE : bottom, tops[i] = low == NONE ? INFINITE : summit;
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
    alignas(32) float along[BLOCK], across[BLOCK];
    alignas(32) std::uint32_t cell[BLOCK], pairs[2 * BLOCK];
    for (size_t start = 0; start < cloud.count; start += BLOCK) {
        const size_t size = cloud.load(start, block);
        turn(block, size, placement, along, across, heights + start);
        locate(along, across, size, grid, places + start, cell);
        pack(heights + start, size, limit, pairs);
        for_each_interleaved(
            size, [&](size_t i) { lower(extremes[cell[i]], pairs + 2 * i); }, cloud.after(start), cloud.row);
    }
    unpack(extremes, cells, limit, lowest, tops);
}

template void bin(const Cloud<float>&, const Placement&, const Grid&, float, std::uint32_t*, float*, float*, float*);
template void bin(const Cloud<double>&, const Placement&, const Grid&, float, std::uint32_t*, float*, float*, float*);

}  // namespace roadplane
