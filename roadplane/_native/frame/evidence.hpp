// Counts of how a sample lies about a plane. roadplane/detection/frame/features.py names each.
#pragma once

#include "frame/polar.hpp"

namespace roadplane {

// Sets of layers, a bit for each: a cell matches if it has a point in one of the first, and none in the second.
using Pattern = std::pair<std::uint16_t, std::uint16_t>;

struct Layering {
    // The top of each layer but the last: a height, and what it gains for each metre of range.
    std::vector<std::pair<float, float>> tops;
    // The first is of open ground.
    std::vector<Pattern> patterns;
    // The layers of cars, people and furniture.
    std::uint16_t things;
    // The vehicle's own body is within this range.
    float body;
};

// Shares of the points in each layer, cells of each pattern, and then the measures of open ground, of sectors and
// of things. `eye` is the sensor's height.
std::vector<float> weigh(const Polar& seen, float eye, const Layering& layering);

}  // namespace roadplane
