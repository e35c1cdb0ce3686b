// The tests of a seed against planes through its neighbours.
#include "terrain/stages.hpp"

namespace roadplane::terrain {

Flags find_spikes(const Seeds& seeds, const Graph& network, const Flags& ground, const Options& options) {
    Flags spikes(seeds.size());
    for (size_t i = 0; i < seeds.size(); ++i) {
        if (!ground[i]) continue;
        Fit fit(seeds[i]);
        for (Index j : network[i]) fit.add(seeds[j], 1 / (1 + distance(seeds[i], seeds[j])));
        if (fit.count < 3) continue;
        const Plane plane = fit.plane();
        const double height = seeds[i].z - plane.z_at(seeds[i]);
        if (std::abs(height) < options.spike_base) continue;
        double nearest = INFINITE, lowest = INFINITE;
        for (Index j : network[i])
            nearest = lesser(nearest, distance(seeds[i], seeds[j])), lowest = lesser(lowest, seeds[j].z);
        const double most = options.spike_base + options.spike_slope * nearest + options.spike_rough * plane.scatter;
        spikes[i] = height > most || (height < -2 * most && seeds[i].z < lowest - most);
    }
    return spikes;
}

void grow(const Seeds& seeds, const Graph& all, const Flags& barred, Flags& ground, const Options& options) {
    constexpr int ROUNDS = 30;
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
                    if (run > options.grow_reach ||
                        std::abs(seeds[j].z - seeds[patch[k]].z) > 0.3 + options.grow_link * run)
                        continue;
                    seen[j] = from, patch.push_back(j);
                }
                if (k == 0) first_ring = patch.size();
            }
            Fit fit(base);
            for (Index j : patch) fit.add(seeds[j]), seen[j] = NONE;
            if (fit.count < 4) continue;
            const Plane plane = fit.plane();
            if (plane.scatter > options.grow_rough) continue;
            for (Index j : all[from]) {
                if (!is_open(j)) continue;
                const double run = distance(base, seeds[j]);
                const double most = options.grow_base + run * (options.grow_slope + options.grow_tilt * plane.slope());
                if (run < options.grow_reach && std::abs(seeds[j].z - plane.z_at(seeds[j])) < most) taken.push_back(j);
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
}

}  // namespace roadplane::terrain
