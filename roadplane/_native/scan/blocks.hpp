// Passing over every point of a scan. An invalid point has a NaN height, which no comparison lets through.
#pragma once

#include "scan/grid.hpp"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace roadplane {

// Points handled at a time: few enough for their buffers to stay in the first-level cache.
constexpr size_t BLOCK = 512;

template <typename T>
struct Coordinates {
    alignas(64) T x[BLOCK], y[BLOCK], z[BLOCK];
};

// The caller's points, with any strides, counted in values.
template <typename T>
struct Cloud {
    const T* first;
    size_t count;
    std::int64_t row, column;

    const T* at(size_t point) const { return first + std::int64_t(point) * row; }

    // The block after the one at `start`, if it is whole.
    const T* after(size_t start) const { return start + 2 * BLOCK <= count ? at(start + BLOCK) : nullptr; }

    // Copies a block to one array a coordinate, and returns its size.
    size_t load(size_t start, Coordinates<T>& __restrict out) const {
        const auto size = std::int64_t(lesser(BLOCK, count - start));
        const T* from = at(start);
        std::int64_t i = 0;
#if defined(__AVX512F__)
        if constexpr (std::is_same_v<T, float>)
            for (const bool more = start + BLOCK < count; column == 1 && row == 4 && i + 16 < size + more; i += 16) {
                const __m512i first = _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 1, 5, 9, 13, 17, 21, 25, 29);
                const __m512i last = _mm512_add_epi32(first, _mm512_set1_epi32(2));
                const auto four = [=](std::int64_t k) { return _mm512_loadu_ps(from + (i + k) * 4); };
                const __m512 a = four(0), b = four(4), c = four(8), d = four(12);
                const __m512 xy0 = _mm512_permutex2var_ps(a, first, b), xy1 = _mm512_permutex2var_ps(c, first, d);
                const __m512 z0 = _mm512_permutex2var_ps(a, last, b), z1 = _mm512_permutex2var_ps(c, last, d);
                _mm512_store_ps(out.x + i, _mm512_mask_shuffle_f32x4(xy0, 0xffff, xy0, xy1, 0x44));
                _mm512_store_ps(out.y + i, _mm512_mask_shuffle_f32x4(xy0, 0xffff, xy0, xy1, 0xee));
                _mm512_store_ps(out.z + i, _mm512_mask_shuffle_f32x4(z0, 0xffff, z0, z1, 0x44));
            }
#endif
#if defined(__AVX2__)
        // Compilers take twice the shuffles for this. A point's fourth value belongs to it or to the next point.
        if constexpr (std::is_same_v<T, float>)
            for (const bool more = start + BLOCK < count; column == 1 && row >= 3 && i + 8 < size + more; i += 8) {
                const auto two = [=](std::int64_t k) {
                    return _mm256_loadu2_m128(from + (i + k + 4) * row, from + (i + k) * row);
                };
                const __m256 a = two(0), b = two(1), c = two(2), d = two(3);
                const __m256 xy01 = _mm256_unpacklo_ps(a, b), xy23 = _mm256_unpacklo_ps(c, d);
                _mm256_store_ps(out.x + i, _mm256_shuffle_ps(xy01, xy23, 0x44));
                _mm256_store_ps(out.y + i, _mm256_shuffle_ps(xy01, xy23, 0xee));
                _mm256_store_ps(out.z + i, _mm256_shuffle_ps(_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d), 0x44));
            }
#else
        // With a known stride, Arm sorts the values as it loads them.
        if (column == 1 && row == 4)
            for (; i < size; ++i)  // vectorised
                out.x[i] = from[4 * i], out.y[i] = from[4 * i + 1], out.z[i] = from[4 * i + 2];
#endif
        for (; i < size; ++i)
            out.x[i] = from[i * row], out.y[i] = from[i * row + column], out.z[i] = from[i * row + 2 * column];
        return size_t(size);
    }
};

// Calls visit(i) for each i below count, hopping between eight runs. Neighbours in a scan often share a cell,
// and an update to a cell would otherwise wait for the one before.
// Meanwhile it calls ask_for(i) for every eighth i of a whole block, to prefetch the next one.
template <typename Visit, typename Ask>
void for_each_interleaved(size_t count, Visit visit, Ask ask_for) {
    constexpr size_t RUNS = 8, RUN = BLOCK / RUNS;
    if (count == BLOCK)
        for (size_t i = 0; i < RUN; ++i) {
            ask_for(RUNS * i);
            for (size_t run = 0; run < RUNS; ++run) visit(i + run * RUN);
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
        alignas(32) std::uint32_t cell[BLOCK];
        const auto width = std::uint32_t(side), last = width * width - 1;
        for (size_t start = 0; start < count; start += BLOCK) {
            const size_t size = lesser(BLOCK, count - start);
            for (size_t i = 0; i < size; ++i) cell[i] = lesser(cell_of(places[start + i], width), last);
            visit(start, size, cell);
        }
    }
};

}  // namespace roadplane
