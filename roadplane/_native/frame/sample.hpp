// The few points that stand for a scan while its frame and plane are sought.
#pragma once

#include "lanes.hpp"

namespace roadplane {

// Of WIDTH points from a place.
struct Offsets {
    Floats x, y, z;

    Floats along(Vector axis) const { return axis[0] * x + axis[1] * y + axis[2] * z; }
    Floats squares() const { return x * x + y * y + z * z; }
};

// One row a coordinate.
struct Sample {
    size_t count;
    const float *x, *y, *z;

    Sample(const float* rows, size_t columns) : count(columns), x(rows), y(x + count), z(y + count) {}
    Vector between(size_t from, size_t to) const { return {x[to] - x[from], y[to] - y[from], z[to] - z[from]}; }

    // Calls visit(first, offsets) for each WIDTH points. Past the sample's end the offsets are NaN.
    template <typename Visit>
    ALWAYS_INLINE void for_each_vector(const Vector from, Visit visit) const {
        const Sample own = *this;
        for (size_t i = 0; i < own.count; i += WIDTH) {
            const auto some = [&](const float* values) { return load_some(values + i, own.count - i, all(NOTHING)); };
            visit(i, Offsets{some(own.x) - from[0], some(own.y) - from[1], some(own.z) - from[2]});
        }
    }

    Sample first(size_t most) const {
        Sample some = *this;
        some.count = lesser(count, most);
        return some;
    }
};

// The distances from a place within which these shares of the points lie, to about a fiftieth.
std::vector<float> radii(const Sample& points, Vector place, std::vector<float> shares);

// How many points are as far from a place as the farthest, to within this share.
size_t count_on_shell(const Sample& points, Vector place, float thickness);

// How surely the gaps between points grow with distance from each place: the correlation of their logarithms.
// It is about 0.7 at a LiDAR, and 0 in an even cloud. The mean and the deviation of log2(gap) come first.
std::vector<float> thinning(const Sample& points, const std::vector<Vector>& places, size_t probes, size_t neighbours);

// The share of the first `count` points' voxels that lie within `band` of a plane, so that area counts and not density.
float share_of_area(const Sample& points, size_t count, std::array<float, 4> plane, float band, float voxel);

}  // namespace roadplane
