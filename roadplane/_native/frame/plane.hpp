// The points that DPCP is given, its plane, and the removal of its bias.
#pragma once

#include <optional>

#include "frame/polar.hpp"

namespace roadplane {

using Plane = std::array<float, 4>;

// roadplane/detection/frame/plane.py explains each.
struct PlaneOptions {
    float flat_span, flat_slope, headroom, body_radius, body_drop, column, column_slope;
};

// The lowest point of each flat cell that is under `ceiling`, less those on the vehicle's own roof.
// They come as rows of x, y and height.
Pooled<float> underfoot(const Sample& points, const Level& level, float ceiling, const PlaneOptions& options);

// A reweighted least-squares step for each scale, with weights prior / (1 + (residual / scale)²)².
Plane refit(const Sample& points, const float* priors, Plane plane, const std::vector<float>& scales);

struct FitOptions {
    float near_share, first_step, least_cosine;
    size_t fewest_cells, steps;
    std::vector<float> bias_scales;
};

// PSGM from the level plane at the points' median height, and then `refit`. None if they are too few, or it too steep.
std::optional<Plane> fit(const Sample& points, const FitOptions& options);

// roadplane/detection/frame/levels.py explains each.
struct ScoreOptions {
    float near_share, roughness, roughness_slope, step;
};

// Means, weighted by range: of how closely the points fit, and of whether they are a step under the plane or over it.
std::array<float, 3> score(const Sample& points, Plane plane, const ScoreOptions& options);

}  // namespace roadplane
