#include "terrain/cells.hpp"

#include <tuple>

namespace roadplane::terrain {
namespace {

// Metres: the thickness of a layer.
constexpr double LAYER = 0.25;
// Points under a layer that holds this many times more are reflections or noise. Foliage has no such layer.
constexpr std::ptrdiff_t OUTNUMBERED = 16;
// Metres. A layer higher than this over the lowest points is a roof with ground beside it.
constexpr double DEEPEST_NOISE = 30;

}  // namespace

Cell summarise(Row* first, Row* last, const std::uint8_t* barred) {
    std::sort(first, last, [](const Row& a, const Row& b) {
        return std::tie(a.point.z, a.point.x, a.point.y) < std::tie(b.point.z, b.point.x, b.point.y);
    });
    const auto end_of_layer = [last](const Row* bottom, const Row* top) {
        while (top < last && top->point.z <= bottom->point.z + LAYER) ++top;
        return top;
    };
    std::ptrdiff_t fullest = 0;
    for (const Row *bottom = first, *top = first; top < last && bottom->point.z < first->point.z + DEEPEST_NOISE;
         ++bottom)
        top = end_of_layer(bottom, top), fullest = greater(fullest, top - bottom);

    const Row *bottom = first, *top = end_of_layer(first, first);
    while ((top - bottom) * OUTNUMBERED < fullest) top = end_of_layer(++bottom, top);
    // A layer that starts at a stray point takes in only the underside of the surface.
    for (int pass = 0; pass < 2; ++pass) top = end_of_layer(bottom + (top - bottom) / 8, top);
    const std::ptrdiff_t size = top - bottom;
    const auto just_above = std::count_if<const Row*>(top, last, [&](const Row& row) {
        return row.point.z > bottom->point.z + 2 * LAYER && row.point.z < bottom->point.z + 4 * LAYER;
    });
    const bool upright = just_above >= 2 && just_above * 4 >= size;
    const auto& [level, index, place] = bottom[(size - 1) / (upright ? 16 : 4)];
    const double spread = size < 3 || upright ? std::nan("") : bottom[3 * size / 4].point.z - level.z;
    const std::ptrdiff_t count = last - first;
    return {level,        float(spread),
            float(count), float(first[count * 9 / 10].point.z - level.z),
            upright,      std::uint16_t(barred ? barred[index] : 0)};
}

}  // namespace roadplane::terrain
