// The tests of a seed against planes through its neighbours.
#include "terrain/stages.hpp"

namespace roadplane::terrain {

namespace {

// The plane through a `share` of the chosen seeds, from the level one at their median.
Plane fit_most(const Seeds& seeds, const std::vector<Index>& chosen, double share, std::vector<double>& spare) {
    const auto quantile = [&](double part, auto value) {
        spare.clear();
        for (Index j : chosen) spare.push_back(value(j));
        const auto rank = spare.begin() + std::ptrdiff_t(part * double(spare.size()));
        std::nth_element(spare.begin(), rank, spare.end());
        return *rank;
    };
    Plane plane{{0, 0, quantile(0.5, [&](Index j) { return seeds[j].z; })}, 0, 0, 0};
    const auto off = [&](Index j) { return std::abs(seeds[j].z - plane.z_at(seeds[j])); };
    for (int pass = 0; pass < 2; ++pass) {
        const double limit = quantile(share, off);
        Fit fit(seeds[chosen[0]]);
        for (Index j : chosen)
            if (off(j) <= limit) fit.add(seeds[j]);
        plane = fit.plane();
    }
    return plane;
}

}  // namespace

Flags find_pits(const Seeds& seeds) {
    // Metres: the most scatter that an even surface has, and the least depth of a pit.
    constexpr double EVEN = 0.15, SHALLOWEST = 0.5;
    constexpr int REACH = 2;
    constexpr size_t FEWEST = 9;  // Among sparser seeds, pits are few enough to be found as strays.
    const Raster raster(seeds, 1, REACH);
    const auto seed_at = raster.lowest(seeds, [](size_t) { return true; });
    Flags pits(seeds.size());
    std::vector<Index> around;
    std::vector<double> heights;
    for (Index i = 0; i < Index(seeds.size()); ++i) {
        const Index at = raster.at(seeds[i]);
        Index found[(2 * REACH + 1) * (2 * REACH + 1)];
        size_t size = 0, higher = 0, level = 0;
        for (int y = -REACH; y <= REACH; ++y)
            for (int x = -REACH; x <= REACH; ++x)
                found[size] = seed_at[at + y * raster.width + x], size += (found[size] != NONE) & (found[size] != i);
        if (size < FEWEST) continue;
        for (size_t k = 0; k < size; ++k) {
            const double rise = seeds[found[k]].z - seeds[i].z;
            higher += rise > SHALLOWEST, level += std::abs(rise) < 2 * EVEN;
        }
        // Most of the ground under trees has company at its own height, and needs no plane to show it.
        if (2 * higher <= size || level > 2) continue;
        around.assign(found, found + size);
        Plane plane = fit_most(seeds, around, 0.6, heights);
        const auto over = [&](Index j) { return seeds[j].z - plane.z_at(seeds[j]); };
        // Beside a wall fewer lie on one surface, and those must be more even.
        if (plane.scatter > EVEN && (plane = fit_most(seeds, around, 0.4, heights)).scatter > EVEN / 4) continue;
        // Ground under a crop is as deep as other returns that got through.
        const auto company = std::count_if(around.begin(), around.end(),
                                           [&](Index j) { return std::abs(over(j) - over(i)) < 2 * EVEN; });
        pits[i] = over(i) < -SHALLOWEST && company < 2;
    }
    return pits;
}

Flags find_spikes(const Seeds& seeds, const Graph& network, const Flags& ground, const Options& options) {
    const double spike_height = options["spike_height"];
    Flags spikes(seeds.size());
    for (size_t i = 0; i < seeds.size(); ++i) {
        if (!ground[i]) continue;
        Fit fit(seeds[i]);
        for (Index j : network[i])
            if (ground[j]) fit.add(seeds[j], 1 / (1 + distance(seeds[i], seeds[j])));
        if (fit.count < 3) continue;
        const Plane plane = fit.plane();
        const double height = seeds[i].z - plane.z_at(seeds[i]);
        const double most = spike_height + plane.scatter;
        const auto well_above = [&](Index j) { return seeds[j].z > seeds[i].z + most; };
        spikes[i] =
            height > most || (height < -2 * most && std::all_of(network[i].begin(), network[i].end(), well_above));
    }
    return spikes;
}

Flags grow(const Seeds& seeds, const Graph& all, Flags ground, const Flags& barred, const Options& options) {
    const double growth_scatter = options["growth_scatter"], growth_height = options["growth_height"],
                 growth_slope = options["growth_slope"];
    constexpr int ROUNDS = 30;
    // Metres between neighbours, and the step and slope between them that make a break.
    constexpr double REACH = 6, STEP = 0.3, STEEPEST = 1.2;
    std::vector<Index> front, taken;
    std::vector<int> listed(seeds.size(), -1);
    const auto is_open = [&](Index i) { return !ground[i] && !barred[i]; };
    for (Index i = 0; i < Index(seeds.size()); ++i)
        if (ground[i] && std::any_of(all[i].begin(), all[i].end(), is_open)) front.push_back(i);
    std::vector<Index> seen(seeds.size(), NONE), patch;
    for (int round = 0; round < ROUNDS && !front.empty(); ++round) {
        taken.clear();
        for (Index from : front) {
            const Point& base = seeds[from];
            // The ground within two steps that no break parts from the base.
            patch.assign(1, from), seen[from] = from;
            for (size_t k = 0, first_ring = 1; k < first_ring; ++k) {
                for (Index j : all[patch[k]]) {
                    if (!ground[j] || seen[j] == from) continue;
                    const double run = distance(seeds[j], seeds[patch[k]]);
                    if (run > REACH || std::abs(seeds[j].z - seeds[patch[k]].z) > STEP + STEEPEST * run) continue;
                    seen[j] = from, patch.push_back(j);
                }
                if (k == 0) first_ring = patch.size();
            }
            Fit fit(base);
            for (Index j : patch) fit.add(seeds[j]), seen[j] = NONE;
            if (fit.count < 4) continue;
            const Plane plane = fit.plane();
            if (plane.scatter > growth_scatter + plane.slope()) continue;
            for (Index j : all[from]) {
                if (!is_open(j)) continue;
                const double run = distance(base, seeds[j]);
                const double most = growth_height + growth_slope * run;
                if (run < REACH && std::abs(seeds[j].z - plane.z_at(seeds[j])) < most) taken.push_back(j);
            }
        }
        for (Index i : taken) ground[i] = true;
        front.clear();
        const auto list = [&](Index i) {
            if (ground[i] && listed[i] != round && std::any_of(all[i].begin(), all[i].end(), is_open))
                front.push_back(i);
            listed[i] = round;
        };
        for (Index i : taken) {
            list(i);
            for (Index j : all[i]) list(j);
        }
    }
    return ground;
}

}  // namespace roadplane::terrain
