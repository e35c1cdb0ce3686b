// The plane that fits a few points best, in height.
#pragma once

#include "terrain/squares.hpp"

namespace roadplane::terrain {

struct Plane {
    Point through;
    double slope_x, slope_y;
    double scatter;  // The root mean square of the points' heights over it.

    double z_at(const Point& p) const { return through.z + slope_x * (p.x - through.x) + slope_y * (p.y - through.y); }
    double slope() const { return std::sqrt(slope_x * slope_x + slope_y * slope_y); }
};

class Fit {
public:
    // `near` is any place close to the points, which keeps the sums small.
    explicit Fit(const Point& near) : near(near) {}

    void add(const Point& p, double weight = 1) {
        const double x = p.x - near.x, y = p.y - near.y, z = p.z - near.z;
        const double wx = weight * x, wy = weight * y, wz = weight * z;
        ++count, total += weight, sx += wx, sy += wy, sz += wz;
        xx += wx * x, xy += wx * y, yy += wy * y, xz += wx * z, yz += wy * z, zz += wz * z;
    }

    // Level in any direction along which the points do not spread. Needs a point.
    Plane plane() const {
        const double x = sx / total, y = sy / total, z = sz / total;
        const double vx = xx / total - x * x, vy = yy / total - y * y, damping = 1e-3 * (vx + vy) + 1e-4;
        const double a = vx + damping, b = xy / total - x * y, c = vy + damping;
        const double u = xz / total - x * z, v = yz / total - y * z, determinant = a * c - b * b;
        const double slope_x = (c * u - b * v) / determinant, slope_y = (a * v - b * u) / determinant;
        const double left =
            zz / total - z * z - slope_x * u - slope_y * v - damping * (slope_x * slope_x + slope_y * slope_y);
        return {{near.x + x, near.y + y, near.z + z}, slope_x, slope_y, std::sqrt(greater(left, 0.0))};
    }

    int count = 0;

private:
    Point near;
    double total = 0, sx = 0, sy = 0, sz = 0, xx = 0, xy = 0, yy = 0, xz = 0, yz = 0, zz = 0;
};

}  // namespace roadplane::terrain
