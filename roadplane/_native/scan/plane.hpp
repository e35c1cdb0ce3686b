// The points that DPCP is given, and the removal of its bias.
#pragma once

#include "scan/polar.hpp"

namespace roadplane {

using Plane = std::array<float, 4>;

// roadplane/detection/plane.py explains each.
struct PlaneOptions {
    float flat_span, flat_slope, headroom, body_radius, body_drop, column, column_slope;
};

// The lowest point of each flat cell that is under `ceiling`, less those on the vehicle's own roof.
std::vector<Vector> underfoot(const Sample& points, const Level& level, float ceiling, const PlaneOptions& options);

// Writes weights that fall beyond the nearest `share` of the points.
// Returns that range, and the points' weighted median height.
std::pair<float, float> weigh_by_range(const Sample& points, float share, float* weights);

// Writes rows (x, y, z - middle, scale), each point's with its weight as its length.
void lift(const Sample& points, const float* weights, float middle, float scale, float* rows);

// A reweighted least-squares step for each scale, with weights prior / (1 + (residual / scale)²)².
Plane refit(const Sample& points, const float* priors, Plane plane, const std::vector<float>& scales);

// Weighted means of how closely the points fit, from 0 to 1; and of whether they are a step under the plane, or over
// it.
std::array<float, 3> score(const Sample& points, const float* weights, Plane plane, float scale, float scale_slope,
                           float step);

}  // namespace roadplane
