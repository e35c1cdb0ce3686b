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

}  // namespace

Flags find_strays(const Seeds& seeds, const Options& options) {
    const double stray_depth = options["stray_depth"], clump_depth = options["clump_depth"];
    constexpr int REACH = 4;
    // The shares of the squares in reach that strays may take up.
    constexpr double STRAY_SHARE = 0.08, CLUMP_SHARE = 0.15;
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
        const float limit = levels[at] + float(stray_depth);
        const auto level_with = std::count_if(around.begin(), around.end(), [=](float level) { return level < limit; });
        if (double(level_with) > CLUMP_SHARE * double(around.size())) continue;
        std::sort(around.begin(), around.end());
        const auto quantile = [&](double share) { return around[size_t(share * double(around.size()))]; };
        floor[at] = quantile(STRAY_SHARE) - float(stray_depth);
        // More may lie deep under an even surface. Under a canopy, which is not even, they are the ground.
        const float surface = quantile(CLUMP_SHARE);
        if (quantile(2 * CLUMP_SHARE) < surface + stray_depth)
            floor[at] = greater(floor[at], surface - float(clump_depth));
    }
    for (size_t i = 0; i < seeds.size(); ++i) strays[i] = seeds[i].z < floor[raster.at(seeds[i])];
    return strays;
}

Flags survive_opening(const Seeds& seeds, const Flags& strays, const Options& options) {
    const double widest_window = options["widest_window"], object_height = options["object_height"],
                 object_slope = options["object_slope"], storey = options["storey"];
    // Wider windows than this grow two metres at a time, and dilate on squares of two metres.
    constexpr int FINEST = 12;
    require(widest_window >= 1 && widest_window <= 100, "the widest window must be 1 to 100 m");
    const int widest = int(widest_window);
    const auto sound = those(seeds.size(), [&](size_t i) { return !strays[i]; });
    struct Level {
        Raster raster;
        Field negated, spare;
        std::vector<Index> places;
    };
    const auto make_level = [&](int side) {
        // The border keeps a row's end from reaching the next row's start.
        const Raster raster(seeds, side, widest / side + 2);
        Level level{raster, Field(raster.size(), INFINITE), Field(raster.size(), INFINITE), {}};
        for (Index i : sound) level.places.push_back(raster.at(seeds[i]));
        return level;
    };
    Level fine = make_level(1), coarse = make_level(2);
    Field eroded(fine.raster.size(), INFINITE), before;
    Flags kept(seeds.size());
    for (size_t k = 0; k < sound.size(); ++k)
        before.push_back(eroded[fine.places[k]] = float(seeds[sound[k]].z)), kept[sound[k]] = true;
    for (int radius = 1; radius <= widest; ++radius) {
        erode(eroded, fine.spare, fine.raster.width, radius % 2 == 1);
        if (radius > FINEST && radius % 2) continue;
        auto& [raster, negated, spare, places] = radius > FINEST ? coarse : fine;
        // Windows are centred on seeds only, so that a void shelters no roof.
        std::fill(negated.begin(), negated.end(), INFINITE);
        for (size_t k = 0; k < sound.size(); ++k)
            negated[places[k]] = lesser(negated[places[k]], -eroded[fine.places[k]]);
        for (int step = 1; step * raster.side <= radius; ++step) erode(negated, spare, raster.width, step % 2 == 1);
        const auto most = float(lesser(object_height + object_slope * radius, 1.25 * storey));
        for (size_t k = 0; k < sound.size(); ++k) {
            const float opened = lesser(before[k], -negated[places[k]]);
            kept[sound[k]] &= before[k] - opened <= most;
            before[k] = opened;
        }
    }
    return kept;
}

Flags find_hanging(const Seeds& seeds, const Flags& ground, const Flags& upright, const Options& options) {
    const double clearance = options["clearance"];
    constexpr int REACH = 6, FEWEST = 6;
    // How far the ground may leave its plane, for each metre.
    constexpr double BEND = 0.03;
    Flags hanging(seeds.size());
    if (std::count(upright.begin(), upright.end(), 1) == 0) return hanging;
    const Raster raster(seeds, 1, REACH);
    const auto seed_at = raster.lowest(seeds, [&](size_t i) { return ground[i] && !upright[i]; });
    for (size_t i = 0; i < seeds.size(); ++i) {
        if (!ground[i] || !upright[i]) continue;
        const Index at = raster.at(seeds[i]);
        Fit fit(seeds[i]);
        int ring = 0;
        while (fit.count < FEWEST && ++ring <= REACH)
            for (int y = -ring; y <= ring; ++y)
                for (int x = -ring; x <= ring; x += std::abs(y) == ring ? 1 : 2 * ring)
                    if (const Index other = seed_at[at + y * raster.width + x]; other != NONE) fit.add(seeds[other]);
        if (fit.count < FEWEST) continue;
        const Plane plane = fit.plane();
        hanging[i] = seeds[i].z - plane.z_at(seeds[i]) > clearance + BEND * ring + plane.scatter;
    }
    return hanging;
}

Flags find_low_things(const Seeds& seeds, const Flags& ground, const Options& options) {
    const double clearance = options["clearance"];
    const Raster raster(seeds, 1, 3);
    const auto seed_at = raster.lowest(seeds, [&](size_t i) { return ground[i]; });
    // A seed's height over a ring of squares about it, or 0 if the ring is patchy or uneven. A hill's own curve makes
    // the height up to 4.3 times the ring's scatter.
    const auto over_ring = [&](const Point& seed, int radius) {
        const Index at = raster.at(seed);
        Index ring[24];
        int size = 0;
        for (int y = -radius; y <= radius; ++y)
            for (int x = -radius; x <= radius; x += std::abs(y) == radius ? 1 : 2 * radius)
                ring[size] = seed_at[at + y * raster.width + x], size += ring[size] != NONE;
        if (3 * size < 2 * 8 * radius) return 0.0;
        Fit fit(seed);
        for (int k = 0; k < size; ++k) fit.add(seeds[ring[k]]);
        const Plane plane = fit.plane();
        const double height = seed.z - plane.z_at(seed);
        return std::abs(height) > 5 * plane.scatter ? height : 0.0;
    };
    // A hole holds the lowest point of every square that it touches, and so needs the wider ring.
    const double most = 0.75 * clearance;
    Flags things(seeds.size());
    const auto is_dense = [&](Index at) {
        const auto taken = [&](Index step) { return (seed_at[at - step] != NONE) + (seed_at[at + step] != NONE); };
        return taken(2) + taken(2 * raster.width) + taken(2 * raster.width - 2) + taken(2 * raster.width + 2) > 3;
    };
    for (size_t i = 0; i < seeds.size(); ++i)
        things[i] = ground[i] && is_dense(raster.at(seeds[i])) &&
                    (std::abs(over_ring(seeds[i], 2)) > most || over_ring(seeds[i], 3) < -most);
    return things;
}

}  // namespace roadplane::terrain
