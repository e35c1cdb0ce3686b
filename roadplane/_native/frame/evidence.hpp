// What a sample says for and against a plane's being the ground.
#pragma once

#include "frame/polar.hpp"

namespace roadplane {

// roadplane/detection/frame/evidence.py explains each option, and each count of points.
struct EvidenceOptions {
    float thickness, thickness_slope, knee_height, depth, steepest_fall, sky, body_radius, lowest_thing, highest_thing,
        usual_eye;
};

struct Evidence {
    std::int32_t on, open, open_cells, cells, deep_cells, beside, buried, sunk, aloft, standing, hanging;
    float width;
};

Evidence weigh(const Sample& points, const ExactPlane& plane, const Place& viewpoint, const EvidenceOptions& options);

// roadplane/detection/frame/levels.py explains each.
struct RunOptions {
    float roughness, roughness_slope, overhead, body_radius, ratio, length;
};

// A bit for each of 64 sectors in which the plane runs unbroken outwards from the nearest point.
std::uint64_t unbroken_runs(const Sample& points, const Level& level, const RunOptions& options);

}  // namespace roadplane
