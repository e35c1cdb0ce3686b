// Frames laid on planes, as roadplane/geometry.py lays them.
#pragma once

#include "numbers.hpp"

namespace roadplane {

using Place = std::array<double, 3>;
// [a, b, c, d] of ax + by + cz + d = 0, with a unit normal.
using ExactPlane = std::array<double, 4>;

inline Vector narrowed(const Place& place) {
    return {float(place[0]), float(place[1]), float(place[2])};
}

inline double distance_to(const ExactPlane& plane, const Place& place) {
    return dot({plane[0], plane[1], plane[2]}, place) + plane[3];
}

// Axes whose third is up, and their origin.
struct Level {
    std::array<Place, 3> axes;
    Place origin;

    // The first axis is x laid flat, or z where x is near vertical.
    Level(const Place& up, const Place& at) : origin(at) {
        const auto [x, y, z] = up;
        const bool by_x = std::abs(x) < 0.9;
        const double flat = std::sqrt(y * y + (by_x ? z * z : x * x));
        const Place across = by_x ? Place{0, z / flat, -y / flat} : Place{y / flat, -x / flat, 0};
        axes = {cross(across, up), across, up};
    }

    // With its origin on a plane, under a viewpoint.
    static Level under(const Place& viewpoint, const ExactPlane& plane) {
        const Place up = {plane[0], plane[1], plane[2]};
        const double height = distance_to(plane, viewpoint);
        return {up, {viewpoint[0] - height * up[0], viewpoint[1] - height * up[1], viewpoint[2] - height * up[2]}};
    }

    // The direction that has these coordinates along the axes.
    Place combined(const Place& weights) const {
        Place sum;
        for (size_t k = 0; k < 3; ++k) sum[k] = dot(weights, {axes[0][k], axes[1][k], axes[2][k]});
        return sum;
    }

    // A plane of this frame, in the one that holds it.
    ExactPlane outside(const std::array<float, 4>& plane) const {
        const Place normal = combined({plane[0], plane[1], plane[2]});
        const double length = std::sqrt(dot(normal, normal));
        return {normal[0] / length, normal[1] / length, normal[2] / length, (plane[3] - dot(normal, origin)) / length};
    }
};

}  // namespace roadplane
