// The ground's surface: linear over the triangles between its vertices.
#pragma once

#include "terrain/stages.hpp"

namespace roadplane::terrain {

// The surface at one place. Without vertices its height is NaN.
struct Sample {
    double z;
    double lowest, highest;  // Of the vertices that it rests on.
    double slope, band;
    double gap;  // To the nearest of those vertices.
};

class Sampler {
public:
    // `vertices` has the slope and band for each of the network's points.
    Sampler(const Tin& tin, const std::vector<Vertex>& vertices) : tin(tin), vertices(vertices) {}
    // Quickest if successive places are neighbours.
    Sample at(const Point& p);

private:
    const Tin& tin;
    const std::vector<Vertex>& vertices;
    Index triangle = 0;
};

// A kerb or a bank lies somewhere between two vertices, so the ground reaches towards the level of either.
inline bool is_ground(double z, const Sample& s, const Options& options) {
    return z < s.z + lesser(s.highest - s.z, options.band_step) + s.band &&
           z > s.z - lesser(s.z - s.lowest, options.band_step) - s.band;
}

}  // namespace roadplane::terrain
