// The tests of a seed against planes through its neighbours.
#include "terrain/stages.hpp"

namespace roadplane::terrain {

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
                const double most = growth_height + growth_slope * run + plane.scatter / 2;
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
