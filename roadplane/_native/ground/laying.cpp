#include "ground/laying.hpp"

namespace roadplane {
namespace {

// The side is a whole number of the surface's largest blocks each way from the middle, and has a rim.
constexpr size_t SIDE_STEP = 32, RIM = 5;

// The least power of √2 that is at least `ratio` and 1.
double step_up(double ratio) {
    double square = 1;
    while (square < ratio * ratio && square < 1e30) square *= 2;
    return std::sqrt(square);
}

// Sizes go in steps, so that the same scene has the same grid whichever points were drawn.
std::tuple<size_t, double, double> shape_for(const Sample& points, const Place& foot, const GridOptions& options) {
    const std::vector<float> ranges = radii(points, narrowed(foot), {0.9f, 0.998f});
    const double most = ranges[0], all_but_strays = ranges[1];
    const double zoom = lesser(options.most_zoom, step_up(options.street_radius / greater(most, 1e-3)));
    const double cell = options.cell / zoom, usual = options.doubling_range / zoom;
    const double widening = step_up(greater(most, all_but_strays / 4) / usual);
    const double farthest = lesser(1.1 * all_but_strays, 5 * usual * widening);
    const double doubling = usual * lesser(widening, 4.0),
                 needed = 2 * farthest / (1 + farthest / doubling) / cell + RIM;
    size_t side = SIDE_STEP;
    while (double(side) < needed && side < Grid::MOST_SIDE) side += SIDE_STEP;
    return {side, cell, doubling};
}

Place to_farthest(const Sample& points, const Place& from) {
    Place farthest = {};
    for (size_t i = 0; i < points.count; ++i) {
        const Place way = {points.x[i] - from[0], points.y[i] - from[1], points.z[i] - from[2]};
        if (dot(way, way) > dot(farthest, farthest)) farthest = way;
    }
    return farthest;
}

}  // namespace

Laid lay(const Sample& points, const ExactPlane& plane, const Place& viewpoint, std::optional<Place> towards,
         const GridOptions& options) {
    Level level = Level::under(viewpoint, plane);
    const Place way = towards ? *towards : to_farthest(points, viewpoint);
    const double x = dot(way, level.axes[0]), y = dot(way, level.axes[1]), length = std::sqrt(x * x + y * y);
    if (length > 0)
        level.axes = {level.combined({x / length, y / length, 0}), level.combined({-y / length, x / length, 0}),
                      level.axes[2]};
    return {shape_for(points, level.origin, options), level};
}

}  // namespace roadplane
