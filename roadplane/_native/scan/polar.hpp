// A sample as seen from a viewpoint, in sectors and in rings that widen with range as a LiDAR's gaps do.
#pragma once

#include "buffers.hpp"
#include "scan/sample.hpp"

namespace roadplane {

// Four rings to a doubling, from 0.5 m to 128 m.
constexpr std::int32_t RINGS = 32;

inline std::int32_t ring_at(float range) {
    const std::int32_t ring = (same_bits<std::int32_t>(range * range) >> 22) - (same_bits<std::int32_t>(0.25f) >> 22);
    return lesser(RINGS - 1, greater(0, ring));
}

// A plane, as axes whose third is its normal, and the place on it under the viewpoint.
struct Level {
    Axes axes;
    Vector foot;
};

struct Polar {
    size_t count;
    Buffer<float> x, y, height, range;
    Buffer<std::int32_t> sector, ring;

    Polar(const Sample& points, const Level& level, std::int32_t sectors)
        : count(points.count), x(count), y(count), height(count), range(count), sector(count), ring(count) {
        along(points, level.axes[0], level.foot, x), along(points, level.axes[1], level.foot, y);
        along(points, level.axes[2], level.foot, height);
        sort(count, x, y, sectors, range, sector, ring);
    }

private:
    static void along(const Sample points, const Vector axis, const Vector foot, float* __restrict out) {
        for (size_t i = 0; i < points.count; ++i)
            out[i] = axis[0] * (points.x[i] - foot[0]) + axis[1] * (points.y[i] - foot[1]) +
                     axis[2] * (points.z[i] - foot[2]);
    }

    // Sectors are equal steps round a diamond, which needs no arctangent.
    static void sort(size_t count, const float* x, const float* y, std::int32_t sectors, float* __restrict range,
                     std::int32_t* __restrict sector, std::int32_t* __restrict ring) {
        for (size_t i = 0; i < count; ++i) {  // vectorised
            range[i] = std::sqrt(x[i] * x[i] + y[i] * y[i]);
            const float turn = 2 + std::copysign(1 - x[i] / (std::abs(x[i]) + std::abs(y[i]) + 1e-9f), y[i]);
            sector[i] = std::int32_t(lesser(float(sectors - 1), greater(0.0f, turn * float(sectors / 4))));
            ring[i] = ring_at(range[i]);
        }
    }
};

}  // namespace roadplane
