// What walls hold up is not ground.
#include "terrain/stages.hpp"

namespace roadplane::terrain {
namespace {

// A stretch of ground and its edge, in counts of seeds.
struct Outline {
    double size = 0, cluttered = 0, lowest = INFINITE, highest = -INFINITE;
    double length = 0, walled = 0, drops = 0;

    bool is_roof(double storey, double least_walled) const {
        if (walled < 0.1 * length || walled == 0) return false;
        const double drop = drops / walled, relief = highest - lowest;
        // The edge of the data may hide most of a roof's walls. A terrace is lower, or uneven, or has things on it.
        if (drop > 2.5 * storey && relief < drop / 2 && cluttered < 0.08 * size) return true;
        return walled > least_walled * length && relief < 2 * drop && cluttered < 0.25 * size;
    }
};

// The foot of the deepest wall within a few steps of a seed, or infinity. Opening wears a roof's rim away.
double foot_of_wall(const Seeds& seeds, const Graph& all, Index seed, double storey, double wall_slope) {
    double foot = INFINITE;
    std::vector<Index> reached{seed};
    for (size_t step = 0, next = 0; step < 4; ++step)
        for (const size_t end = reached.size(); next < end; ++next) {
            const Index i = reached[next];
            for (Index j : all[i]) {
                const double fall = seeds[i].z - seeds[j].z;
                if (fall > storey && fall > wall_slope * distance(seeds[i], seeds[j])) foot = lesser(foot, seeds[j].z);
                if (step < 3 && std::abs(fall) < storey &&
                    std::find(reached.begin(), reached.end(), j) == reached.end())
                    reached.push_back(j);
            }
        }
    return foot;
}

// Gives each empty square the nearest seed, if there is one within a few squares.
void fill_gaps(const Raster& raster, std::vector<Index>& seed_at, int passes) {
    const auto first = [](Index a, Index b) { return a == NONE ? b : a; };
    const size_t w = size_t(raster.width), last = seed_at.size() - w;
    std::vector<Index> copy;
    for (int pass = 0; pass < passes; ++pass) {
        copy = seed_at;
        const Index* __restrict known = copy.data();
        Index* __restrict filled = seed_at.data();
        for (size_t at = w; at < last; ++at)
            filled[at] =
                first(first(known[at], first(known[at - 1], known[at + 1])), first(known[at - w], known[at + w]));
    }
}

}  // namespace

Flags find_perched(const Seeds& seeds, const Flags& strays, const Options& options) {
    const double wall_slope = options["wall_slope"], widest_bridge = options["widest_bridge"];
    constexpr int GAP = 2;
    constexpr float FLAT = 0.5f, TALL = 1.5f, APART = 2 * GAP + 3;
    const Raster raster(seeds, 1, GAP + 1);
    auto seed_at = raster.lowest(seeds, [&](size_t i) { return !strays[i]; });
    fill_gaps(raster, seed_at, GAP);
    std::vector<float> levels(raster.size());
    for (size_t at = 0; at < raster.size(); ++at)
        levels[at] = seed_at[at] == NONE ? std::nanf("") : float(seeds[seed_at[at]].z);
    Flags votes(raster.size());
    // Along rows, columns and diagonals, every line at once.
    struct Line {
        Index last = 0, climbed = NONE;
        float level = std::nanf("");
        bool was_tall = false;
    };
    const auto wall_height = float(options["wall_height"]);
    for (const auto& [across, up] : {std::pair{1, 0}, {-1, 1}, {0, 1}, {1, 1}}) {
        const int step = across + up * raster.width;
        const double pace = std::sqrt(across * across + up * up);
        std::vector<Line> lines(step);
        for (Index at = 0, k = 0; at < Index(raster.size()); ++at, k = k + 1 < step ? k + 1 : 0) {
            if (seed_at[at] == NONE) continue;
            Line& line = lines[k];
            const Index last = line.last;
            const float rise = levels[at] - line.level;
            line.last = seed_at[at], line.level = levels[at];
            if (!(std::abs(rise) > wall_height)) continue;
            // Adjacent squares' seeds are within APART, which spares looking them up in a forest.
            const bool is_sheer = seed_at[at - step] != NONE && std::abs(rise) > TALL * wall_slope * APART;
            const double steepness =
                is_sheer ? TALL : std::abs(rise) / distance(seeds[line.last], seeds[last]) / wall_slope;
            if (steepness < 1) continue;
            // The bushes on a steep ridge make low walls. What is not flat needs tall ones.
            const bool is_tall = steepness >= TALL && std::abs(rise) > TALL * wall_height;
            if (const Index from = line.climbed;
                rise < 0 && from != NONE && (at - from) / step * pace < widest_bridge) {
                // Near a bank only the line straight across a bridge meets both walls. Its deck is flat.
                bool is_flat = at - from > 3 * step;
                for (Index on = from; on < at; on += step) is_flat &= !(std::abs(levels[on] - levels[from]) >= FLAT);
                for (Index on = from; on < at; on += step) votes[on] += is_flat ? 2 : is_tall && line.was_tall;
            }
            line.climbed = rise > 0 ? at : NONE, line.was_tall = is_tall;
        }
    }
    Flags perched;
    for (const Point& seed : seeds) perched.push_back(votes[raster.at(seed)] >= 2);
    return perched;
}

Flags find_mounds(const Seeds& seeds, const Graph& all, const Flags& ground, const Flags& barred,
                  const Options& options) {
    // Metres between seeds. Over denser ones, growth follows a mound's curve, and a low hedge is no steeper than one.
    constexpr double SPARSE = 2, REACH = 8;
    const double wall_slope = options["wall_slope"], fewest = options["least_mound"], walled = options["mound_walls"];
    const auto count = Index(seeds.size());
    std::vector<Index> patches(count);
    std::iota(patches.begin(), patches.end(), 0);
    const auto for_each_link = [&](auto use) {
        for (Index i = 0; i < count; ++i)
            if (!ground[i])
                for (Index j : all[i])
                    if (const double run = distance(seeds[i], seeds[j]); run < REACH) use(i, j, run);
    };
    for_each_link([&](Index i, Index j, double) {
        if (!ground[j]) join_sets(patches.data(), i, j);
    });
    struct Links {
        float all = 0, at_rim = 0, steep = 0, length = 0;
    };
    std::vector<Links> links(count);
    for_each_link([&](Index i, Index j, double run) {
        Links& own = links[root_of(patches.data(), i)];
        own.all += 1, own.at_rim += ground[j], own.length += float(run);
        own.steep += std::abs(seeds[i].z - seeds[j].z) > wall_slope * run + 0.1;
    });
    Flags mounds(count);
    for (Index i = 0; i < count; ++i) {
        const Links& own = links[root_of(patches.data(), i)];
        mounds[i] =
            !barred[i] && own.all >= 6 * fewest && own.length > SPARSE * own.all && own.steep < walled * own.at_rim;
    }
    return mounds;
}

Flags find_roofs(const Seeds& seeds, const Graph& all, const Graph& network, const Flags& ground, const Flags& covered,
                 const Options& options) {
    const double storey = options["storey"], wall_slope = options["wall_slope"], least_walled = options["roof_walls"];
    // Seeds are on one stretch if a step and a ramp join them.
    constexpr double STEP = 0.5, RAMP = 0.3;
    // Metres without a point that make an edge of the data.
    constexpr double VOID_WIDTH = 8;
    constexpr int LEVELS = 4;
    const auto count = Index(seeds.size());
    std::vector<Index> groups(count);
    std::iota(groups.begin(), groups.end(), 0);
    for (Index i = 0; i < count; ++i)
        for (Index j : network[i]) {
            const double rise = std::abs(seeds[i].z - seeds[j].z);
            if (j < i && rise < storey && (rise < STEP || rise < STEP + RAMP * distance(seeds[i], seeds[j])))
                join_sets(groups.data(), i, j);
        }

    std::vector<Outline> outlines;
    std::vector<Index> outline_of(count, NONE);
    for (Index i = 0; i < count; ++i) {
        if (!ground[i]) continue;
        const Index first = root_of(groups.data(), i);
        if (first == i) outline_of[i] = Index(outlines.size()), outlines.emplace_back();
        Outline& outline = outlines[outline_of[i] = outline_of[first]];
        ++outline.size, outline.lowest = lesser(outline.lowest, seeds[i].z),
                        outline.highest = greater(outline.highest, seeds[i].z);
    }
    std::vector<Index> rim;
    Flags at_edge(count);
    for (Index i = 0; i < count; ++i) {
        if (!ground[i]) continue;
        bool cluttered = covered[i];
        at_edge[i] = network.on_hull[i];
        for (Index j : all[i]) {
            cluttered |= seeds[j].z > seeds[i].z + storey;
            at_edge[i] |= all.on_hull[j] || squared_distance(seeds[i], seeds[j]) > VOID_WIDTH * VOID_WIDTH;
        }
        outlines[outline_of[i]].cluttered += cluttered;
        const auto is_apart = [&](Index j) { return outline_of[j] != outline_of[i]; };
        if (at_edge[i] || std::any_of(network[i].begin(), network[i].end(), is_apart)) rim.push_back(i);
    }
    std::vector<double> feet(count);
    for (Index i : rim) feet[i] = foot_of_wall(seeds, all, i, storey, wall_slope);
    // A roof that a higher one adjoins shows itself once that is gone.
    Flags is_roof(outlines.size());
    for (int level = 0; level < LEVELS; ++level) {
        for (Outline& outline : outlines) outline.length = outline.walled = outline.drops = 0;
        for (Index i : rim) {
            Outline& outline = outlines[outline_of[i]];
            double drop = 0;
            bool meets = false;
            for (Index j : network[i]) {
                const Index other = outline_of[j];
                if (other == outline_of[i] || (is_roof[other] && seeds[j].z > seeds[i].z)) continue;
                if (outlines[other].size < lesser(100.0, outline.size / 50)) continue;
                meets = true, drop = greater(drop, seeds[i].z - greater(seeds[j].z, feet[i]));
            }
            outline.length += meets || at_edge[i];
            if (drop > storey) ++outline.walled, outline.drops += drop;
        }
        for (size_t k = 0; k < outlines.size(); ++k) is_roof[k] |= outlines[k].is_roof(storey, least_walled);
    }
    Flags roofs(count);
    for (Index i = 0; i < count; ++i) roofs[i] = ground[i] && is_roof[outline_of[i]];
    return roofs;
}

}  // namespace roadplane::terrain
