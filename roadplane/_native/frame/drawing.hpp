// The pass that draws a sample from all of a cloud's points.
#pragma once

#include "buffers.hpp"
#include "cloud.hpp"

namespace roadplane {

template <typename T>
struct Drawn {
    Pooled<std::array<T, 3>> points;
    size_t valid = 0;
    // Sums of xx, yy, zz, xy, xz and yz over all the valid points, each times 2048 (1 - (range / horizon)^2) / horizon.
    std::array<std::int64_t, 6> spread = {};
};

// A value for each point, copied while the points beside it are in the cache.
struct Carried {
    const float* from = nullptr;
    std::int64_t stride = 0;
    float* to = nullptr;
};

// Up to about `wanted` valid points nearer than `reach` to the origin, chosen and ordered by a hash of their
// coordinates. So the order of the rows changes nothing, nor does any other point. A repeated point counts once.
template <typename T>
Drawn<T> draw(const Cloud<T>& cloud, size_t wanted, float reach, float horizon, Carried carried);

// The point with about the least summed distance to the others. Unlike a median of each coordinate, it turns
// with the scan.
template <typename T>
std::array<double, 3> geometric_median(const Pooled<std::array<T, 3>>& points, double softness);

}  // namespace roadplane
