// A sample as seen from a viewpoint, in sectors and in rings that widen with range as a LiDAR's gaps do.
#pragma once

#include "buffers.hpp"
#include "frame/sample.hpp"

namespace roadplane {

// Four rings to a doubling, from 0.5 m to 128 m. Half of a sector lies along one line of sight.
constexpr std::int32_t RINGS = 32, WEDGES = 64, CELLS = RINGS * WEDGES, SIGHT_LINES = 2 * WEDGES;

inline Ints ring_at(Floats range) {
    const Ints ring = (Ints(range * range) >> 22) - (same_bits<std::int32_t>(0.25f) >> 22);
    return lesser(Ints{} + (RINGS - 1), greater(Ints{}, ring));
}

// Sectors are equal steps round a diamond, which needs no arctangent.
inline Ints sector_at(Floats x, Floats y, std::int32_t sectors) {
    const Floats half_turn = magnitude(1 - x / (magnitude(x) + magnitude(y) + 1e-9f));
    const Floats turn = 2 + (Ints(y) < 0 ? -half_turn : half_turn);
    return convert<Ints>(lesser(all(float(sectors - 1)), greater(Floats{}, turn * float(sectors / 4))));
}

struct Polar {
    size_t count;
    Buffer<float> x, y, height, range;
    Buffer<std::int32_t> sight_cell;

    // The third axis is up.
    Polar(const Sample& points, const Vector origin, const Axes axes)
        : count(points.count), x(count), y(count), height(count), range(count), sight_cell(count) {
        points.for_each_vector(origin, [&](size_t i, const Offsets& from) {
            const Floats u = from.along(axes[0]), v = from.along(axes[1]), out = square_root(u * u + v * v);
            store(x + i, u), store(y + i, v), store(height + i, from.along(axes[2])), store(range + i, out);
            store(sight_cell + i, ring_at(out) * SIGHT_LINES + sector_at(u, v, SIGHT_LINES));
        });
    }

    size_t cell(size_t point) const { return std::uint32_t(sight_cell[point]) / 2; }
};

}  // namespace roadplane
