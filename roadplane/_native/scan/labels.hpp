// The pass that labels a scan's points.
#pragma once

#include "scan/blocks.hpp"
#include "scan/obstacles.hpp"

namespace roadplane {

// A cell's surface, and how far over and under it the ground reaches, in one word so that a point takes one load:
// 16 bits in steps of 1/512, 8 bits in steps of 1/256 from -0.25, and 8 bits in steps of 1/256.
struct Band {
    static std::int32_t pack(float surface, float over, float under) {
        const auto byte = [](float value) { return std::int32_t(lesser(255.0f, greater(0.0f, value * 256 + 0.5f))); };
        const std::int32_t level = std::int32_t(lesser(65535.0f, greater(0.0f, surface * 512 + 32768.5f))) - 32768;
        return level * 65536 + byte(over + 0.25f) * 256 + byte(under);
    }
    static float surface(std::int32_t band) { return float(band >> 16) * (1.0f / 512); }
    static float over(std::int32_t band) { return float((band >> 8 & 255) - 64) * (1.0f / 256); }
    static float under(std::int32_t band) { return float(band & 255) * (1.0f / 256); }
};

// roadplane/detection/labelling.py explains each.
struct LabelOptions {
    float thickness, depth, skirt, toe, share_of_limit;
};

struct BandOptions {
    SurfaceOptions surface;
    ObstacleOptions obstacles;
    LabelOptions labels;
};

struct Bands {
    std::int32_t* packed;
    float* surface;      // a bare cell's is its own level
    std::uint8_t* seen;  // whether the cell holds ground
};

// Follows the surface, finds what is low on it, and sets each cell's band.
void find_bands(const Cells& cells, const BandOptions& options, const Bands& out);

// Labels 1 the points within their cell's band, 255 the invalid and 0 the rest, and takes the surface from the heights.
void label(const Binned& points, const std::int32_t* bands, float* heights, std::uint8_t* labels);

}  // namespace roadplane
