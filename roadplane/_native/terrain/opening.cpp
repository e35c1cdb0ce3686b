// The tests on windows of squares.
#include "terrain/stages.hpp"

namespace roadplane::terrain {
namespace {

using Field = std::vector<float>;

// Each square takes the least of its neighbours. Crosses and squares in turn make an octagon.
void erode(Field& field, Field& spare, int width, bool square) {
    const float* __restrict in = field.data();
    float* __restrict out = spare.data();
    const std::ptrdiff_t w = width, last = std::ptrdiff_t(field.size()) - w - 1;
    const auto row = [in](std::ptrdiff_t i) { return lesser(lesser(in[i - 1], in[i]), in[i + 1]); };
    if (square)
        for (std::ptrdiff_t i = w + 1; i < last; ++i) out[i] = lesser(lesser(row(i - w), row(i)), row(i + w));
    else
        for (std::ptrdiff_t i = w + 1; i < last; ++i) out[i] = lesser(lesser(in[i - w], row(i)), in[i + w]);
    field.swap(spare);
}

// Clears `kept` for the seeds that a window of `first` to `last` squares in radius lowers too much more than the last.
void open(const Seeds& seeds, const Flags& strays, double side, int first, int last, Flags& kept,
          const Options& options) {
    const Raster raster(seeds, side, last + 2);  // The border keeps a row's end from reaching the next row's start.
    const auto lowest = raster.lowest(seeds, [&](size_t i) { return !strays[i]; });
    const auto occupied = those(raster.size(), [&](size_t i) { return lowest[i] != NONE; });
    Field eroded(raster.size(), INFINITE), spare = eroded, negated = eroded, before(raster.size());
    for (Index at : occupied) before[at] = eroded[at] = float(seeds[lowest[at]].z);
    Flags lowered(raster.size());
    for (int radius = 1; radius <= last; ++radius) {
        erode(eroded, spare, raster.width, radius % 2 == 1);
        if (radius < first - 1) continue;
        // Windows are centred on seeds only, so that a void shelters no roof.
        std::fill(negated.begin(), negated.end(), INFINITE);
        for (Index at : occupied) negated[at] = -eroded[at];
        for (int step = 1; step <= radius; ++step) erode(negated, spare, raster.width, step % 2 == 1);
        const auto most = float(lesser(options.open_base + options.open_slope * radius * side, options.open_most));
        for (Index at : occupied) {
            lowered[at] |= radius >= first && before[at] + negated[at] > most;
            before[at] = -negated[at];
        }
    }
    for (size_t i = 0; i < seeds.size(); ++i) {
        if (lowered[raster.at(seeds[i])]) kept[i] = false;
    }
}

}  // namespace

Flags find_strays(const Seeds& seeds, const Options& options) {
    constexpr int REACH = 4;
    const Raster raster(seeds, 4, REACH);
    Flags strays(seeds.size());
    const auto lowest = raster.lowest(seeds, [](size_t) { return true; });
    Field levels(raster.size(), INFINITE), floor(raster.size(), -INFINITE), around;
    for (size_t at = 0; at < raster.size(); ++at)
        if (lowest[at] != NONE) levels[at] = float(seeds[lowest[at]].z);
    for (Index at = 0; at < Index(raster.size()); ++at) {
        if (lowest[at] == NONE) continue;
        around.clear();
        for (int y = -REACH; y <= REACH; ++y)
            for (int x = -REACH; x <= REACH; ++x)
                if (const float level = levels[at + y * raster.width + x]; level < INFINITE) around.push_back(level);
        // Most squares are nowhere near the lowest, and need no sorting.
        const float limit = levels[at] + float(options.pit_depth);
        const auto level_with = std::count_if(around.begin(), around.end(), [=](float level) { return level < limit; });
        if (double(level_with) > options.clump_share * double(around.size())) continue;
        std::sort(around.begin(), around.end());
        const auto quantile = [&](double share) { return around[size_t(share * double(around.size()))]; };
        floor[at] = quantile(options.pit_share) - float(options.pit_depth);
        // More may lie deep under an even surface. Under a canopy, which is not even, they are the ground.
        const float surface = quantile(options.clump_share);
        if (quantile(2 * options.clump_share) < surface + options.pit_depth)
            floor[at] = greater(floor[at], surface - float(options.clump_depth));
    }
    for (size_t i = 0; i < seeds.size(); ++i) strays[i] = seeds[i].z < floor[raster.at(seeds[i])];
    return strays;
}

Flags survive_opening(const Seeds& seeds, const Flags& strays, const Options& options) {
    Flags kept(seeds.size());
    for (size_t i = 0; i < seeds.size(); ++i) kept[i] = !strays[i];
    open(seeds, strays, 1, 1, int(options.open_radius), kept, options);
    return kept;
}

Flags find_low_things(const Seeds& seeds, const Flags& ground, const Options& options) {
    // The ring lies two squares out, and so clears a pallet or a lying person.
    constexpr int RING = 2, FEWEST = 11;
    const Raster raster(seeds, 1, RING);
    const auto seed_at = raster.lowest(seeds, [&](size_t i) { return ground[i]; });
    Flags things(seeds.size());
    for (size_t i = 0; i < seeds.size(); ++i) {
        if (!ground[i]) continue;
        const Index at = raster.at(seeds[i]);
        Index ring[8 * RING];
        int size = 0;
        for (int y = -RING; y <= RING; ++y)
            for (int x = -RING; x <= RING; x += std::abs(y) == RING ? 1 : 2 * RING)
                if (const Index other = seed_at[at + y * raster.width + x]; other != NONE) ring[size++] = other;
        if (size < FEWEST) continue;
        Fit fit(seeds[i]);
        for (int k = 0; k < size; ++k) fit.add(seeds[ring[k]]);
        const Plane plane = fit.plane();
        things[i] = std::abs(seeds[i].z - plane.z_at(seeds[i])) > greater(0.75 * options.clearance, 4 * plane.scatter);
    }
    return things;
}

}  // namespace roadplane::terrain
