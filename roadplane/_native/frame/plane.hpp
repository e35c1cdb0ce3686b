// The directions and the points that DPCP is given, and the removal of its plane's bias.
#pragma once

#include "frame/polar.hpp"

namespace roadplane {

using Plane = std::array<float, 4>;

// The lowest point of each flat cell that is under `ceiling`, less those on the vehicle's own roof.
// With `alone`, a point with another steeply over or under it is left out too.
Pooled<Vector> underfoot(const Polar& seen, float ceiling, bool alone);

// Writes weights that fall beyond the nearest `share` of the points, and four rows of (x, y, z - middle, scale) that
// are as long as those weights. Returns the scale, which is that range, and the middle, which is the median height.
std::pair<float, float> lift(const Sample& points, float share, float* weights, float* rows);

// A reweighted least-squares step for each scale, with weights prior / (1 + (residual / scale)²)².
Plane refit(const Sample& points, const float* priors, Plane plane, const std::vector<float>& scales);

// Means, weighted by range: of how closely the points fit, and of whether they are a step under the plane or over it.
std::array<float, 3> score(const Sample& points, Plane plane, float share, float step);

// The normals of the `most` small triangles whose planes have most points within `band`, the best first.
std::vector<Vector> facing_directions(const Sample& points, float band, size_t most);

}  // namespace roadplane
