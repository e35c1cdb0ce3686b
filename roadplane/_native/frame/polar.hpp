// A sample as seen from a viewpoint, in sectors and in rings that widen with range as a LiDAR's gaps do.
#pragma once

#include "buffers.hpp"
#include "frame/level.hpp"
#include "frame/sample.hpp"

namespace roadplane {

// Four rings to a doubling, from 0.5 m to 128 m.
constexpr std::int32_t RINGS = 32;

// Sectors are equal steps round a diamond, which needs no arctangent.
inline Ints sector_at(Floats x, Floats y, std::int32_t sectors) {
    const Floats half_turn = magnitude(1 - x / (magnitude(x) + magnitude(y) + 1e-9f));
    const Floats turn = 2 + (Ints(y) < 0 ? -half_turn : half_turn);
    return convert<Ints>(lesser(all(float(sectors - 1)), greater(Floats{}, turn * float(sectors / 4))));
}

struct Polar {
    size_t count;
    Buffer<float> x, y, height, range;
    Buffer<std::int32_t> sector, ring;

    Polar(const Sample& points, const Level& level, std::int32_t sectors);
};

}  // namespace roadplane
