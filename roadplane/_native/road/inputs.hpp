// What the road network is told of each cell; docs/road.md lists it.
#pragma once

#include "road/window.hpp"

namespace roadplane {

// An input runs from -MOST_INPUT to MOST_INPUT, and is half of that at its channel's scale.
constexpr int MOST_INPUT = 63;

struct LabelledPoints {
    Binned binned;
    const float* heights;  // over the surface
    const std::uint8_t* labels;
    const float* intensities;
};

// The window's cells that hold ground. Each list has room for all of its cells.
struct GroundCells {
    static constexpr size_t MOST = WINDOW * WINDOW;
    size_t count = 0;
    Buffer<std::int32_t> numbers{MOST + 1};
    Buffer<float> points{MOST}, heights{MOST}, roughness{MOST}, intensity{MOST};
};

// `surface` and `tops` are heights over the plane, for each cell of the whole grid. So are the cells' heights.
void gather_ground(const LabelledPoints& points, const float* surface, GroundCells& cells);

// Writes (WINDOW, WINDOW, CHANNELS).
void write_inputs(const GroundCells& cells, const Grid& grid, const float* surface, const float* tops,
                  const std::array<float, CHANNELS>& scales, std::int8_t* inputs);

}  // namespace roadplane
