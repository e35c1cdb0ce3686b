#include "terrain/tin.hpp"

namespace roadplane::terrain {
namespace {

constexpr double STEPS_PER_METRE = 1024;
constexpr std::int32_t ENCLOSURE = 1 << 25;
// Sites within so many steps of each other have a small determinant.
constexpr std::int32_t NEAR = 1 << 14;
constexpr int NEXT[3] = {1, 2, 0}, PREVIOUS[3] = {2, 0, 1};

// Positive if c is to the left of the line from a to b.
std::int64_t turn(Site a, Site b, Site c) {
    return std::int64_t(b.x - a.x) * (c.y - a.y) - std::int64_t(b.y - a.y) * (c.x - a.x);
}

template <typename T>
T circle_determinant(Site a, Site b, Site c, Site d) {
    const T ax = T(a.x - d.x), ay = T(a.y - d.y), bx = T(b.x - d.x), by = T(b.y - d.y);
    const T cx = T(c.x - d.x), cy = T(c.y - d.y);
    return (ax * ax + ay * ay) * (bx * cy - by * cx) + (bx * bx + by * by) * (cx * ay - cy * ax) +
           (cx * cx + cy * cy) * (ax * by - ay * bx);
}

// Exact: doubles err by less than 2^60 here, and a smaller determinant survives arithmetic modulo 2^64.
inline bool in_circle(Site a, Site b, Site c, Site d) {
    const auto offset = [d](Site s) { return std::uint32_t((s.x - d.x + NEAR) | (s.y - d.y + NEAR)); };
    if ((offset(a) | offset(b) | offset(c)) >= 2 * NEAR)
        if (const auto rough = circle_determinant<double>(a, b, c, d); std::abs(rough) > 0x1p61) return rough > 0;
    return std::int64_t(circle_determinant<std::uint64_t>(a, b, c, d)) > 0;
}

int position(const Index (&three)[3], Index value) {
    return (three[1] == value) + 2 * (three[2] == value);
}

}  // namespace

Tin::Tin(std::vector<Point> given) : points(std::move(given)) {
    if (!points.empty())
        origin_x = round_down(points[0].x * STEPS_PER_METRE), origin_y = round_down(points[0].y * STEPS_PER_METRE);
    sites.reserve(points.size() + 3);
    for (const Point& p : points) sites.push_back(site_of(p));
    sites.insert(sites.end(), {{-ENCLOSURE, -ENCLOSURE}, {ENCLOSURE, -ENCLOSURE}, {0, ENCLOSURE}});
    const auto count = Index(points.size());
    triangles.push_back({{count, count + 1, count + 2}, {NONE, NONE, NONE}});
}

Site Tin::site_of(const Point& p) const {
    const std::int64_t x = round_down(p.x * STEPS_PER_METRE), y = round_down(p.y * STEPS_PER_METRE);
    // Gridded points have many triangulations. A nudge that depends on the place alone picks one for every tile.
    const std::uint64_t nudge = scramble(std::uint64_t(x), std::uint64_t(y));
    const auto within = [](std::int64_t steps) {
        return std::int32_t(std::clamp<std::int64_t>(steps, -ENCLOSURE / 4, ENCLOSURE / 4));
    };
    return {within(x - origin_x + std::int64_t(nudge & 3)), within(y - origin_y + std::int64_t(nudge >> 2 & 3))};
}

Index Tin::walk(Site site, Index at) const {
    for (;;) {
        const Triangle& t = triangles[at];
        const Site a = sites[t.corners[0]], b = sites[t.corners[1]], c = sites[t.corners[2]];
        const std::int64_t first = turn(b, c, site), second = turn(c, a, site);
        if ((first | second | turn(a, b, site)) >= 0) return at;
        at = t.across[(first >= 0) + ((first | second) >= 0)];
    }
}

// Splits the triangle under the vertex in three, and flips edges until all are Delaunay's again. A vertex on an edge
// makes a triangle without area, which the first flip removes.
Index Tin::add(Index vertex, Index start) {
    const Site site = sites[vertex];
    const Index at = walk(site, start);
    const Triangle old = triangles[at];
    for (Index corner : old.corners)
        if (sites[corner].x == site.x && sites[corner].y == site.y) return at;
    const auto relink = [&](Index triangle, Index from, Index to) {
        if (triangle != NONE) triangles[triangle].across[position(triangles[triangle].across, from)] = to;
    };
    const Index parts[3] = {at, Index(triangles.size()), Index(triangles.size() + 1)};
    triangles.emplace_back(), triangles.emplace_back();
    for (int k = 0; k < 3; ++k) {
        triangles[parts[k]] = {{vertex, old.corners[NEXT[k]], old.corners[PREVIOUS[k]]},
                               {old.across[k], parts[NEXT[k]], parts[PREVIOUS[k]]}};
        if (k) relink(old.across[k], at, parts[k]);
        unchecked.push_back(parts[k]);
    }
    while (!unchecked.empty()) {
        const Index inner = unchecked.back(), outer = triangles[inner].across[0];
        unchecked.pop_back();
        if (outer == NONE) continue;
        const Triangle in = triangles[inner], out = triangles[outer];
        const int k = position(out.across, inner);
        const Index apex = out.corners[k];
        if (!in_circle(site, sites[in.corners[1]], sites[in.corners[2]], sites[apex])) continue;
        triangles[inner] = {{vertex, in.corners[1], apex}, {out.across[NEXT[k]], outer, in.across[2]}};
        triangles[outer] = {{vertex, apex, in.corners[2]}, {out.across[PREVIOUS[k]], in.across[1], inner}};
        relink(out.across[NEXT[k]], outer, inner);
        relink(in.across[1], inner, outer);
        unchecked.push_back(inner), unchecked.push_back(outer);
    }
    return at;
}

void Tin::insert(const std::vector<Index>& chosen) {
    triangles.reserve(2 * points.size() + 1);
    // Sparse rounds first: a front that swept over empty land would make long triangles, and flip them all again.
    Index at = 0;
    size_t done = 0;
    for (size_t stride = triangles.size() > chosen.size() ? 1 : 4096; stride; stride /= 4) {
        for (size_t i = 0; i < chosen.size(); i += stride)
            if (!done || i & (done - 1)) at = add(chosen[i], at);
        done = stride;
    }
}

Graph Tin::graph() const {
    Graph graph{std::vector<Index>(points.size() + 2), {}, std::vector<bool>(points.size())};
    const auto for_each_edge = [&](auto use) {
        for (const Triangle& t : triangles)
            for (int k = 0; k < 3; ++k) {
                const Index from = t.corners[k], to = t.corners[NEXT[k]];
                if (is_outside(from)) continue;
                if (is_outside(to))
                    graph.on_hull[from] = true;
                else
                    use(from, to);
            }
    };
    for_each_edge([&](Index from, Index) { ++graph.starts[from + 2]; });
    std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
    graph.members.resize(graph.starts.back());
    for_each_edge([&](Index from, Index to) { graph.members[graph.starts[from + 1]++] = to; });
    return graph;
}

// In Delaunay's triangulation, a vertex that is not the nearest has a neighbour that is nearer.
Index Tin::nearest(const Point& p, Index triangle) const {
    Index best = NONE, best_triangle = triangle;
    double least = INFINITE;
    const auto consider = [&](Index at) {
        for (Index corner : triangles[at].corners)
            if (!is_outside(corner) && squared_distance(points[corner], p) < least)
                least = squared_distance(points[corner], p), best = corner, best_triangle = at;
    };
    consider(triangle);
    for (Index centre = NONE; centre != best;) {
        centre = best;
        const Index first = best_triangle;
        Index at = first;
        do {
            consider(at);
            at = triangles[at].across[NEXT[position(triangles[at].corners, centre)]];
        } while (at != first);
    }
    return best;
}

}  // namespace roadplane::terrain
