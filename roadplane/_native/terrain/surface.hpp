// The ground's surface: linear over the triangles between its vertices.
#pragma once

#include "terrain/stages.hpp"

namespace roadplane::terrain {

// The surface at one place. Without vertices its height is NaN.
struct Sample {
    double z;
    double lowest, highest;  // Of the vertices that it rests on.
    double slope_x, slope_y, band;
    double gap;  // To the nearest of those vertices.

    double slope() const { return std::sqrt(slope_x * slope_x + slope_y * slope_y); }
};

class Sampler {
public:
    // `vertices` has the slope and band for each of the network's points.
    Sampler(const Tin& tin, const Vertex* vertices) : tin(tin), vertices(vertices) {}
    // Quickest if successive places are neighbours.
    Sample at(const Point& p);

private:
    const Tin& tin;
    const Vertex* vertices;
    Index triangle = 0;
};

// Whether the surface crosses a wall here, so that the ground is at the level of its top or of its foot.
inline bool is_at_wall(const Sample& s) {
    return s.highest - s.lowest > 1 && s.slope() > 1;
}

// Sets the label and the height of each of one cell's rows, at its index.
class Labeller {
public:
    Labeller(Sampler sampler, std::uint8_t* labels, float* heights)
        : sampler(sampler), labels(labels), heights(heights) {}
    void operator()(const Row* first, const Row* last);

private:
    Sampler sampler;
    std::uint8_t* labels;
    float* heights;
    std::vector<const Row*> raised;
};

}  // namespace roadplane::terrain
