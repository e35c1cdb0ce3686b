// Reading the caller's points, whatever their layout and precision.
#pragma once

#include "lanes.hpp"

namespace roadplane {

// WIDTH points. Each coordinate is its nearest float plus a rest, which only a double has.
template <typename T>
struct Batch {
    Floats nearest[3], rest[3];

    // The bits of each point's squared range, which are in the ranges' order; or 0 where it is not `within` that.
    Ints squares(float within) const {
        const Floats square = nearest[0] * nearest[0] + nearest[1] * nearest[1] + nearest[2] * nearest[2];
        return square < within ? Ints(square) : 0;
    }

    // Map coordinates lose no precision in this.
    Floats from(float origin, size_t axis) const {
        return std::is_same_v<T, float> ? nearest[axis] - origin : nearest[axis] - origin + rest[axis];
    }
};

// What a valid point's squared range is under.
inline float square_within(float reach) {
    return lesser(reach * reach, FARTHEST * FARTHEST);
}

// Strides are counted in values.
template <typename T>
struct Cloud {
    const T* first;
    size_t count;
    std::int64_t row, column;

    const T* at(size_t point) const { return first + std::int64_t(point) * row; }
    std::array<T, 3> operator[](size_t point) const { return {at(point)[0], at(point)[column], at(point)[2 * column]}; }

    // Prefetches a batch, which need not exist.
    void ask_for(size_t start) const {
        for (size_t k = 0; k < WIDTH; k += 16 / sizeof(T)) prefetch(first, std::int64_t(start + k) * row);
    }

    // Calls visit(start, batch) for the points from `begin` up to `end`. Past the cloud's own end they are (0, 0, 0).
    template <typename Visit>
    ALWAYS_INLINE void for_each_batch(size_t begin, size_t end, Visit visit) const {
        // A point's fourth value is read too, which belongs to it or to the next point.
        const size_t before_last = lesser(end, count - lesser(count, WIDTH));
        size_t start = begin;
        if constexpr (std::is_same_v<T, float>) {
#if defined(__AVX2__) && !defined(__AVX512F__)
            // AVX2 is slow to move values between a vector's halves, so each half takes its own four points.
            for (; column == 1 && row >= 3 && start < before_last; start += WIDTH) {
                const auto two = [&](size_t k) { return load_fours([&](size_t j) { return at(start + k + 4 * j); }); };
                const Floats a = two(0), b = two(1), c = two(2), d = two(3);
                const Floats xy0 = _mm256_unpacklo_ps(a, b), xy1 = _mm256_unpacklo_ps(c, d);
                const Floats z = _mm256_shuffle_ps(_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d), 0x44);
                visit(start, Batch<T>{{_mm256_shuffle_ps(xy0, xy1, 0x44), _mm256_shuffle_ps(xy0, xy1, 0xee), z}, {}});
            }
#endif
            for (; column == 1 && row == 4 && start < before_last; start += WIDTH)
                visit(start, sorted([from = first + 4 * start](size_t k) { return load(from + k * WIDTH); }));
            for (; row == 1 && start < before_last; start += WIDTH)
                visit(start, Batch<T>{{load(at(start)), load(at(start) + column), load(at(start) + 2 * column)}, {}});
            for (; column == 1 && row >= 3 && start < before_last; start += WIDTH) {
                visit(start, sorted([&](size_t k) {
                          return load_fours([&](size_t j) { return at(start + k * WIDTH / 4 + j); });
                      }));
            }
        }
        for (; start < before_last; start += WIDTH) {
            visit(start, one_by_one([&](size_t k, std::int64_t axis) { return at(start + k)[axis * column]; }));
        }
        if (start < end) visit(start, last_batch(start));
    }

private:
    // quarter(k) holds x, y, z and one more value of a quarter of the points.
    template <typename Quarter>
    ALWAYS_INLINE static Batch<T> sorted(Quarter quarter) {
        const Floats a = held(quarter(0)), b = held(quarter(1)), c = held(quarter(2)), d = held(quarter(3));
        const Floats xz0 = slice<0, 2>(a, b), xz1 = slice<0, 2>(c, d);
        return {{slice<0, 2>(xz0, xz1), slice<0, 2>(slice<1, 2>(a, b), slice<1, 2>(c, d)), slice<1, 2>(xz0, xz1)}, {}};
    }

    template <typename Coordinate>
    ALWAYS_INLINE static Batch<T> one_by_one(Coordinate coordinate) {
        using Exact [[gnu::vector_size(sizeof(T) * WIDTH)]] = T;
        Batch<T> batch = {};
        for (size_t axis = 0; axis < 3; ++axis) {
            Exact values = {};
            for (size_t k = 0; k < WIDTH; ++k) values[k] = coordinate(k, std::int64_t(axis));
            batch.nearest[axis] = __builtin_convertvector(values, Floats);
            if constexpr (!std::is_same_v<T, float>)
                batch.rest[axis] =
                    __builtin_convertvector(values - __builtin_convertvector(batch.nearest[axis], Exact), Floats);
        }
        return batch;
    }

    Batch<T> last_batch(size_t start) const {
        return one_by_one(
            [&](size_t k, std::int64_t axis) { return start + k < count ? at(start + k)[axis * column] : 0; });
    }
};

}  // namespace roadplane
