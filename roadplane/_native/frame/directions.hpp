// The directions that a scene's large surfaces face, one of which is up.
#pragma once

#include "frame/sample.hpp"

namespace roadplane {

// roadplane/detection/frame/upright.py explains each.
struct DirectionOptions {
    size_t triangles, scored_points, most;
    float band, same_cosine;
};

// The normals of small triangles, the best RANSAC score first, less each that is like a better one.
std::vector<Vector> facing_directions(const Sample& points, const DirectionOptions& options);

}  // namespace roadplane
