// A triangulated irregular network: Delaunay's triangulation of points seen from above.
#pragma once

#include "terrain/squares.hpp"

namespace roadplane::terrain {

using Index = std::int32_t;
constexpr Index NONE = -1;

// Metres: the widest set of points whose predicates are exact.
constexpr double WIDEST = 4096;

// A place on a millimetre lattice, where the predicates are exact.
struct Site {
    std::int32_t x, y;
};

// Corners run anticlockwise, and `across[k]` is the triangle opposite corner k.
struct Triangle {
    Index corners[3], across[3];
};

// Each point's neighbours. The outside of the network is not among them.
struct Graph {
    struct Span {
        const Index *first, *last;
        const Index* begin() const { return first; }
        const Index* end() const { return last; }
    };
    std::vector<Index> starts, members;
    std::vector<bool> on_hull;
    size_t size() const { return on_hull.size(); }
    Span operator[](size_t i) const { return {members.data() + starts[i], members.data() + starts[i + 1]}; }
};

class Tin {
public:
    // Starts with none of the points inserted. They must span less than WIDEST.
    explicit Tin(std::vector<Point> given);

    // Quickest if successive points are neighbours. One that coincides with a vertex is left out.
    void insert(const std::vector<Index>& chosen);
    Graph graph() const;
    // The triangle over or under `p`, by a walk from `start`.
    Index locate(const Point& p, Index start) const { return walk(site_of(p), start); }
    // The vertex nearest to `p`, which is in `triangle`. NONE if there are no vertices.
    Index nearest(const Point& p, Index triangle) const;
    // Three corners far outside enclose the points.
    bool is_outside(Index corner) const { return size_t(corner) >= points.size(); }

    std::vector<Point> points;
    std::vector<Triangle> triangles;

private:
    Site site_of(const Point& p) const;
    Index walk(Site site, Index start) const;
    Index add(Index vertex, Index start);

    std::int64_t origin_x = 0, origin_y = 0;
    std::vector<Site> sites;
    std::vector<Index> unchecked;
};

inline double squared_distance(const Point& a, const Point& b) {
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

inline double distance(const Point& a, const Point& b) {
    return std::sqrt(squared_distance(a, b));
}

// The indices below `count` for which holds(i).
template <typename Test>
std::vector<Index> those(size_t count, Test holds) {
    std::vector<Index> chosen;
    for (size_t i = 0; i < count; ++i)
        if (holds(i)) chosen.push_back(Index(i));
    return chosen;
}

}  // namespace roadplane::terrain
