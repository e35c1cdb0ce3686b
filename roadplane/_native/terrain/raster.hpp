// Seeds laid on squares, for the tests that look along rows and over windows.
#pragma once

#include "terrain/tin.hpp"

namespace roadplane::terrain {

using Flags = std::vector<std::uint8_t>;

inline std::vector<Index> flagged(const Flags& flags) {
    return those(flags.size(), [&](size_t i) { return flags[i]; });
}

// Squares that cover the points, with a border of empty ones.
struct Raster {
    Raster(const std::vector<Point>& points, double side, int border) : side(side) {
        std::int64_t right = 0, top = 0;
        for (size_t i = 0; i < points.size(); ++i) {
            const std::int64_t x = round_down(points[i].x / side), y = round_down(points[i].y / side);
            left = i ? lesser(left, x) : x, right = i ? greater(right, x) : x;
            bottom = i ? lesser(bottom, y) : y, top = i ? greater(top, y) : y;
        }
        left -= border, bottom -= border;
        width = int(right - left) + 1 + border, height = int(top - bottom) + 1 + border;
    }

    size_t size() const { return size_t(width) * height; }
    Index at(const Point& p) const {
        return Index((round_down(p.y / side) - bottom) * width + round_down(p.x / side) - left);
    }

    // The lowest point in each square among those for which counts(i).
    template <typename Test>
    std::vector<Index> lowest(const std::vector<Point>& points, Test counts) const {
        std::vector<Index> found(size(), NONE);
        for (size_t i = 0; i < points.size(); ++i) {
            if (!counts(i)) continue;
            Index& best = found[at(points[i])];
            if (best == NONE || points[i].z < points[best].z) best = Index(i);
        }
        return found;
    }

    double side;
    std::int64_t left = 0, bottom = 0;
    int width, height;
};

}  // namespace roadplane::terrain
