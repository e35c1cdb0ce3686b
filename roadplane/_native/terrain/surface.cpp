#include "terrain/surface.hpp"

namespace roadplane::terrain {
namespace {

// Metres. A triangle whose circle is wider could differ from one tile to the next.
constexpr double WIDEST_CIRCLE = 48;
// Metres for which a vertex's slope goes on where there is no triangle.
constexpr double OVERHANG = 3;
// Metres over the ground within which a thing is taken to stand on what is under it.
constexpr double LOW = 0.75;

// A kerb or a bank lies somewhere between two vertices, so the ground reaches towards the level of either.
bool is_ground(double z, const Sample& s) {
    if (is_at_wall(s) && lesser(std::abs(z - s.highest), std::abs(z - s.lowest)) < s.band) return true;
    return z < lesser(s.highest, s.z + s.band) + s.band && z > greater(s.lowest, s.z - s.band) - s.band;
}

// Which of a cell's four by four columns.
size_t column_of(const Point& p) {
    return size_t((round_down(p.x * (4 / CELL)) & 3) + 4 * (round_down(p.y * (4 / CELL)) & 3));
}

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

void Labeller::operator()(const Row* first, const Row* last) {
    int excess[16] = {};  // of points just over the ground, in each column
    size_t count = 0;
    raised.resize(greater(raised.size(), size_t(last - first)));
    for (const Row* row = first; row < last; ++row) {
        const Sample sample = sampler.at(row->point);
        const double height = row->point.z - sample.z;
        const bool ground = is_ground(row->point.z, sample);
        labels[row->index] = ground, heights[row->index] = float(height);
        excess[column_of(row->point)] += (!ground & (height > 0) & (height < LOW)) - ground;
        raised[count] = row, count += ground & (3 * height > sample.band) & !is_at_wall(sample);
    }
    // The foot of a wall or a wheel is within the band too, and a vehicle's map is dense with them. The trail
    // of a passing car is thinner than the road under it.
    for (size_t k = 0; k < count; ++k) labels[raised[k]->index] = excess[column_of(raised[k]->point)] < 0;
}

}  // namespace roadplane::terrain
