// What walls hold up is not ground.
#include "terrain/stages.hpp"

namespace roadplane::terrain {
namespace {

class Groups {
public:
    explicit Groups(size_t count) : parents(count) { std::iota(parents.begin(), parents.end(), 0); }
    Index of(Index i) {
        while (parents[i] != i) i = parents[i] = parents[parents[i]];
        return i;
    }
    void join(Index a, Index b) {
        a = of(a), b = of(b);
        parents[greater(a, b)] = lesser(a, b);
    }

private:
    std::vector<Index> parents;
};

// A stretch of ground and its edge, in counts of seeds.
struct Outline {
    double size = 0, cluttered = 0, lowest = INFINITE, highest = -INFINITE;
    double length = 0, walled = 0, drops = 0;

    bool is_roof(const Options& options) const {
        if (walled < 0.1 * length || walled == 0) return false;
        const double drop = drops / walled, relief = highest - lowest;
        // The edge of the data may hide most of a roof's walls. A terrace is lower, or uneven, or has things on it.
        if (drop > 2.5 * options.storey && relief < drop / 2 && cluttered < 0.05 * size) return true;
        return walled > options.roof_share * length && relief < 2 * drop;
    }
};

// Gives each empty square the nearest seed, if there is one within a few squares.
void fill_gaps(const Raster& raster, std::vector<Index>& seed_at, int passes) {
    for (int pass = 0; pass < passes; ++pass) {
        const auto known = seed_at;
        for (size_t at = raster.width; at + raster.width < known.size(); ++at)
            for (int step : {-1, 1, -raster.width, raster.width})
                if (seed_at[at] == NONE) seed_at[at] = known[at + step];
    }
}

}  // namespace

Flags find_perched(const Seeds& seeds, const Flags& strays, const Options& options) {
    constexpr int GAP = 2;
    const Raster raster(seeds, 1, GAP + 1);
    auto seed_at = raster.lowest(seeds, [&](size_t i) { return !strays[i]; });
    fill_gaps(raster, seed_at, GAP);
    Flags votes(raster.size());
    struct Line {
        Index last = NONE, climbed = NONE;
    };
    for (int step : {1, raster.width - 1, raster.width, raster.width + 1}) {
        const double pace = step == 1 || step == raster.width ? 1 : std::sqrt(2.0);
        std::vector<Line> lines(step);
        for (Index at = 0, k = 0; at < Index(raster.size()); ++at, k = k + 1 < step ? k + 1 : 0) {
            Line& line = lines[k];
            const Index seed = seed_at[at], last = line.last;
            if (seed == NONE || seed == last) continue;
            line.last = seed;
            if (last == NONE) continue;
            const double rise = seeds[seed].z - seeds[last].z;
            if (std::abs(rise) < options.wall_height) continue;
            if (std::abs(rise) < options.wall_slope * distance(seeds[seed], seeds[last])) continue;
            if (rise < 0 && line.climbed != NONE && (at - line.climbed) / step * pace < options.bridge_width)
                for (Index on = line.climbed; on < at; on += step) ++votes[on];
            line.climbed = rise > 0 ? at : NONE;
        }
    }
    Flags perched(seeds.size());
    for (size_t i = 0; i < seeds.size(); ++i) perched[i] = votes[raster.at(seeds[i])] >= 2;
    return perched;
}

Flags find_roofs(const Seeds& seeds, const Graph& all, const Graph& network, const Flags& ground,
                 const Options& options) {
    const auto count = Index(seeds.size());
    Groups groups(count);
    for (Index i = 0; i < count; ++i)
        for (Index j : network[i]) {
            const double rise = std::abs(seeds[i].z - seeds[j].z);
            if (j < i && rise < options.storey &&
                (rise < options.link_step ||
                 rise < options.link_step + options.link_slope * distance(seeds[i], seeds[j])))
                groups.join(i, j);
        }

    // For each seed, the foot of the deepest wall within a few steps: opening wears a roof's corners and parapets.
    std::vector<float> feet(count, INFINITE);
    for (Index i = 0; i < count; ++i)
        for (Index j : all[i])
            if (const double fall = seeds[i].z - seeds[j].z;
                fall > options.storey && fall > options.wall_slope * distance(seeds[i], seeds[j]))
                feet[i] = lesser(feet[i], float(seeds[j].z));
    for (int step = 0; step < 3; ++step) {
        const auto known = feet;
        for (Index i = 0; i < count; ++i)
            for (Index j : all[i])
                if (std::abs(seeds[i].z - seeds[j].z) < options.storey) feet[i] = lesser(feet[i], known[j]);
    }

    std::vector<Outline> outlines;
    std::vector<Index> outline_of(count, NONE);
    for (Index i = 0; i < count; ++i) {
        if (!ground[i]) continue;
        if (groups.of(i) == i) outline_of[i] = Index(outlines.size()), outlines.emplace_back();
        Outline& outline = outlines[outline_of[i] = outline_of[groups.of(i)]];
        ++outline.size, outline.lowest = lesser(outline.lowest, seeds[i].z),
                        outline.highest = greater(outline.highest, seeds[i].z);
    }
    for (Index i = 0; i < count; ++i) {
        if (!ground[i]) continue;
        Outline& outline = outlines[outline_of[i]];
        double drop = 0;
        bool meets = false, cluttered = false, at_edge = network.on_hull[i];
        for (Index j : network[i]) {
            if (outline_of[j] == outline_of[i] || outlines[outline_of[j]].size < lesser(100.0, outline.size / 50))
                continue;
            meets = true, drop = greater(drop, seeds[i].z - greater<double>(seeds[j].z, feet[i]));
        }
        for (Index j : all[i]) {
            cluttered |= seeds[j].z > seeds[i].z + 1;
            at_edge |= all.on_hull[j] || squared_distance(seeds[i], seeds[j]) > 64;
        }
        outline.cluttered += cluttered;
        outline.length += meets || at_edge;
        if (drop > options.storey) ++outline.walled, outline.drops += drop;
    }
    Flags roofs(count);
    for (Index i = 0; i < count; ++i) roofs[i] = ground[i] && outlines[outline_of[i]].is_roof(options);
    return roofs;
}

}  // namespace roadplane::terrain
