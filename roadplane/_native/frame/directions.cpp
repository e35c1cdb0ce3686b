// The directions that a scene's large surfaces face, one of which is up.
#include "frame/plane.hpp"

namespace roadplane {
namespace {

constexpr size_t TRIANGLES = 192, SCORED_POINTS = 512;
// Small triangles are likelier to lie on one surface, but need sides that outweigh the noise.
constexpr size_t CHOICES = 12;
constexpr float SHORTEST_SIDE = 4, LEAST_SINE = 0.25f;  // the side in bands

// The index, from first to last, of the point nearest to `anchor` that is at least `apart` from it.
size_t nearest(const Sample& points, size_t anchor, size_t first, size_t last, float apart) {
    size_t best = anchor;
    float least = INFINITE;
    for (size_t i = first; i < last; ++i) {
        const Vector side = points.between(anchor, i);
        const float squared = dot(side, side), distance = squared < apart * apart ? INFINITE : squared;
        best = distance < least ? i : best;
        least = lesser(least, distance);
    }
    return best;
}

std::vector<Plane> span_triangles(const Sample& points, size_t triangles, float apart) {
    std::vector<Plane> planes;
    const size_t choices = lesser(CHOICES, points.count / 2), starts = points.count - 2 * choices + 1;
    for (size_t anchor = 0; anchor < lesser(triangles, points.count); ++anchor) {
        const size_t first = anchor * (2 * choices + 1) % starts, second = first + choices;
        const Vector u = points.between(anchor, nearest(points, anchor, first, second, apart));
        const Vector v = points.between(anchor, nearest(points, anchor, second, second + choices, apart));
        const Vector normal = cross(u, v);
        const float length = std::sqrt(dot(normal, normal));
        if (!(length > LEAST_SINE * std::sqrt(dot(u, u) * dot(v, v)))) continue;
        const float offset = -dot(normal, {points.x[anchor], points.y[anchor], points.z[anchor]});
        planes.push_back({normal[0] / length, normal[1] / length, normal[2] / length, offset / length});
    }
    return planes;
}

}  // namespace

std::vector<Vector> facing_directions(const Sample& points, float band, size_t most) {
    std::vector<Plane> planes = span_triangles(points, TRIANGLES, SHORTEST_SIDE * band);
    const Sample scored = points.first(SCORED_POINTS);
    // Points on a better plane score for no other, which could only slice through that one.
    Buffer<std::int32_t> unclaimed(scored.count, 1);
    const Buffer<float> ones(scored.count, 1);
    const auto is_on = [&](const Plane plane, size_t i) {
        return std::int32_t(
            std::abs(plane[0] * scored.x[i] + plane[1] * scored.y[i] + plane[2] * scored.z[i] + plane[3]) < band);
    };
    std::vector<Vector> directions;
    for (size_t round = 0; round < most; ++round) {
        Plane best = {};
        std::int32_t best_score = 0;
        for (const Plane plane : planes) {
            std::int32_t score = 0;
            for (size_t i = 0; i < scored.count; ++i) score += is_on(plane, i) & unclaimed[i];
            if (score > best_score) best_score = score, best = plane;
        }
        if (best_score == 0) break;
        best = refit(scored, ones, best, {band / 2});
        for (size_t i = 0; i < scored.count; ++i) unclaimed[i] &= 1 - is_on(best, i);
        directions.push_back({best[0], best[1], best[2]});
    }
    return directions;
}

}  // namespace roadplane
