// The few points that stand for a scan while its frame and plane are sought.
#pragma once

#include "scan/blocks.hpp"

namespace roadplane {

// One row a coordinate.
struct Sample {
    size_t count;
    const float *x, *y, *z;

    Sample(const float* rows, size_t columns) : count(columns), x(rows), y(x + count), z(y + count) {}
    Vector between(size_t from, size_t to) const { return {x[to] - x[from], y[to] - y[from], z[to] - z[from]}; }
};

template <typename T>
struct Drawn {
    std::vector<std::array<T, 3>> points;
    size_t valid = 0;
    std::array<T, 3> farthest = {};  // from the origin
};

// Up to about `wanted` valid points nearer than `reach` to the origin, chosen and ordered by a hash of their
// coordinates. So the order of the rows changes nothing, nor does any other point. A repeated point counts once.
template <typename T>
Drawn<T> draw(const Cloud<T>& cloud, size_t wanted, float reach);

// The point with about the least summed distance to the others. Unlike a median of each coordinate, it turns
// with the scan.
template <typename T>
std::array<double, 3> geometric_median(const std::vector<std::array<T, 3>>& points, double softness);

// The distances from a place within which these shares of the points lie, to about a fiftieth.
std::vector<float> radii(const Sample& points, Vector place, std::vector<float> shares);

// How surely the gaps between points grow with distance from each place: the correlation of their logarithms.
// It is about 0.7 at a LiDAR, and 0 in an even cloud.
std::vector<float> thinning(const Sample& points, const std::vector<Vector>& places, size_t probes, size_t neighbours);

// The share of the first `count` points' voxels that lie within `band` of a plane, so that area counts and not density.
float share_of_area(const Sample& points, size_t count, std::array<float, 4> plane, float band, float voxel);

}  // namespace roadplane
