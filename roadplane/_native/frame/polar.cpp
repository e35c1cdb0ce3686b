#include "frame/polar.hpp"

namespace roadplane {
namespace {

Ints ring_at(Floats range) {
    const Ints ring = (Ints(range * range) >> 22) - (same_bits<std::int32_t>(0.25f) >> 22);
    return lesser(Ints{} + (RINGS - 1), greater(Ints{}, ring));
}

}  // namespace

Polar::Polar(const Sample& points, const Level& level, std::int32_t sectors)
    : count(points.count), x(count), y(count), height(count), range(count), sector(count), ring(count) {
    const Axes axes = {narrowed(level.axes[0]), narrowed(level.axes[1]), narrowed(level.axes[2])};
    points.for_each_vector(narrowed(level.origin), [=, x = +x, y = +y, height = +height](size_t i,
                                                                                         const Offsets& from) {
        store(x + i, from.along(axes[0])), store(y + i, from.along(axes[1])), store(height + i, from.along(axes[2]));
    });
    for (size_t i = 0; i < count; i += WIDTH) {
        const Floats u = load(x + i), v = load(y + i), out = square_root(u * u + v * v);
        store(range + i, out), store(ring + i, ring_at(out)), store(sector + i, sector_at(u, v, sectors));
    }
}

}  // namespace roadplane
