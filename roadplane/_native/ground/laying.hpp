// Choosing a scan's grid from its sample.
#pragma once

#include <optional>

#include "frame/level.hpp"
#include "frame/sample.hpp"
#include "ground/grid.hpp"

namespace roadplane {

// roadplane/detection/ground/grid.py explains each.
struct GridOptions {
    double cell, doubling_range, street_radius, most_zoom;
};

struct Laid {
    std::tuple<size_t, double, double> shape;
    Level level;
};

// About the place on the plane under the viewpoint. The first axis points `towards` a direction, or else to the
// sample's farthest point. So cells turn with the scan, and hold still in it.
Laid lay(const Sample& points, const ExactPlane& plane, const Place& viewpoint, std::optional<Place> towards,
         const GridOptions& options);

}  // namespace roadplane
