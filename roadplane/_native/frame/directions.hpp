// The directions that a scene's large surfaces face, one of which is up.
#pragma once

#include "frame/sample.hpp"

namespace roadplane {

// The normals of the `most` small triangles whose planes have most points within `band`, the best first.
std::vector<Vector> facing_directions(const Sample& points, float band, size_t most);

}  // namespace roadplane
