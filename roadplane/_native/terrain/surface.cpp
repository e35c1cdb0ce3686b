#include "terrain/surface.hpp"

namespace roadplane::terrain {
namespace {

// Metres. A triangle whose circle is wider could differ from one tile to the next.
constexpr double WIDEST_CIRCLE = 48;
// Metres for which a vertex's slope goes on where there is no triangle.
constexpr double OVERHANG = 3;

}  // namespace

Sample Sampler::at(const Point& p) {
    triangle = tin.locate(p, triangle);
    const auto& corners = tin.triangles[triangle].corners;
    if (!tin.is_outside(greater(greater(corners[0], corners[1]), corners[2]))) {
        const Vertex &a = vertices[corners[0]], &b = vertices[corners[1]], &c = vertices[corners[2]];
        const double bx = b.x - a.x, by = b.y - a.y, cx = c.x - a.x, cy = c.y - a.y, area = bx * cy - by * cx;
        const double ab = bx * bx + by * by, ac = cx * cx + cy * cy, bc = squared_distance(b, c);
        // Slivers line the edge of the data, and join vertices that say nothing of the ground between them.
        const double widest = lesser(greater(greater(ab, ac), bc) * 4, WIDEST_CIRCLE * WIDEST_CIRCLE);
        if (ab * ac * bc < 4 * area * area * widest) {
            const double x = p.x - a.x, y = p.y - a.y, u = (x * cy - y * cx) / area, v = (y * bx - x * by) / area;
            const double bz = b.z - a.z, cz = c.z - a.z;
            const double slope_x = (bz * cy - cz * by) / area, slope_y = (cz * bx - bz * cx) / area;
            const double gap = lesser(lesser(squared_distance(a, p), squared_distance(b, p)), squared_distance(c, p));
            return {a.z + u * bz + v * cz,
                    lesser(lesser(a.z, b.z), c.z),
                    greater(greater(a.z, b.z), c.z),
                    slope_x,
                    slope_y,
                    a.band + u * (b.band - a.band) + v * (c.band - a.band),
                    std::sqrt(gap)};
        }
    }
    const Index nearest = tin.nearest(p, triangle);
    if (nearest == NONE) return {std::nan(""), 0, 0, 0, 0, 0, INFINITE};
    const Vertex& a = vertices[nearest];
    const double gap = distance(a, p);
    const double z = a.z + (a.slope_x * (p.x - a.x) + a.slope_y * (p.y - a.y)) * OVERHANG / greater(gap, OVERHANG);
    return {z, lesser(z, a.z), greater(z, a.z), a.slope_x, a.slope_y, a.band, gap};
}

}  // namespace roadplane::terrain
