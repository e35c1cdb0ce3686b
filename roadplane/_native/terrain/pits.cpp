// Low noise, however much of it there is: small patches under an even surface.
#include "terrain/stages.hpp"

namespace roadplane::terrain {
namespace {

// The plane through a `share` of the chosen points, from the level one at their median.
Plane fit_most(const Seeds& points, const std::vector<Index>& chosen, double share, std::vector<double>& spare) {
    const auto quantile = [&](double part, auto value) {
        spare.clear();
        for (Index j : chosen) spare.push_back(value(j));
        const auto rank = spare.begin() + std::ptrdiff_t(part * double(spare.size()));
        std::nth_element(spare.begin(), rank, spare.end());
        return *rank;
    };
    Plane plane{{0, 0, quantile(0.5, [&](Index j) { return points[j].z; })}, 0, 0, 0};
    const auto off = [&](Index j) { return std::abs(points[j].z - plane.z_at(points[j])); };
    for (int pass = 0; pass < 2; ++pass) {
        const double limit = quantile(share, off);
        Fit fit(points[chosen[0]]);
        for (Index j : chosen)
            if (off(j) <= limit) fit.add(points[j]);
        plane = fit.plane();
    }
    return plane;
}

class Pits {
public:
    Pits(const Seeds& points, const Graph& all, const Options& options)
        : points(points), all(all), shallowest(options["pit_depth"]), deepest(options["deepest_pit"]) {
        // Metres between neighbours of one patch.
        constexpr double STEP = 0.25;
        std::iota(first.begin(), first.end(), 0);
        for (Index i = 0; i < count; ++i)
            for (Index j : all[i])
                if (j < i && std::abs(points[i].z - points[j].z) < STEP) join_sets(first.data(), i, j);
        for (Index i = 0; i < count; ++i)
            if ((first[i] = first[first[i]]) != i) next[i] = std::exchange(next[first[i]], i);
    }

    // On rough ground a deep pit is more likely a gap in the bushes, unless there are many in even ground near it.
    Flags find() {
        constexpr double MANY = 0.005, SIDE = 32;
        const Raster raster(points, SIDE, 1);
        std::vector<double> excess(raster.size());
        for (const Point& p : points) excess[raster.at(p)] -= MANY;
        for (Index start : peel(Flags(count, true))) excess[raster.at(points[start])] += 1;
        for (Index i = 0; i < count; ++i) {
            double about = 0;
            for (Index at = raster.at(points[i]), k = 0; k < 9; ++k)
                about += excess[at + (k / 3 - 1) * raster.width + k % 3 - 1];
            is_noisy[i] = about > 0;
        }
        peel(is_noisy);
        return pits;
    }

private:
    // Where pits crowd, the surface shows once some of them are known. Returns the first point of each.
    std::vector<Index> peel(Flags is_due) {
        constexpr int ROUNDS = 4;
        std::vector<Index> found;
        const auto is_new = [&](Index i) {
            return first[i] == i && !pits[i] && std::exchange(is_due[i], false) && is_pit(i);
        };
        for (int round = 0; round < ROUNDS; ++round)
            for (Index start : those(count, is_new)) {
                found.push_back(start);
                for (Index i = start; i != NONE; i = next[i]) {
                    pits[i] = true;
                    for (Index j : all[i]) is_due[first[j]] = true;
                }
            }
        return found;
    }

    // Adds the neighbours that are not yet in the patch or around it.
    void widen(Index i) {
        for (Index j : all[i])
            if (std::exchange(seen[j], visit) != visit) around.push_back(j);
    }

    bool is_pit(Index start) {
        // Metres: the most scatter that an even surface has, and how alike two depths are that keep each other company.
        constexpr double EVEN = 0.15, ALIKE = 0.2;
        constexpr size_t LARGEST = 40, FEWEST_AROUND = 9;
        patch.clear(), around.clear(), sound.clear(), ++visit;
        for (Index i = start; i != NONE; i = next[i]) {
            if (patch.size() == LARGEST) return false;
            patch.push_back(i), seen[i] = visit;
        }
        for (Index i : patch) widen(i);
        const size_t nearest = around.size();
        const auto is_higher = [&](Index j) { return pits[j] || points[j].z > points[start].z; };
        if (2 * size_t(std::count_if(around.begin(), around.end(), is_higher)) <= nearest) return false;
        for (size_t k = 0; k < nearest; ++k) widen(around[k]);
        std::copy_if(around.begin(), around.end(), std::back_inserter(sound), [&](Index j) { return !pits[j]; });
        if (sound.size() < FEWEST_AROUND) return false;
        Plane plane;
        const auto depth_of = [&](Index j) { return plane.z_at(points[j]) - points[j].z; };
        const auto depth_under = [&](double share) {
            plane = fit_most(points, sound, share, spare);
            double total = 0;
            for (Index i : patch) total += depth_of(i);
            return total / double(patch.size());
        };
        double depth = depth_under(0.6);
        // Beside a wall fewer lie on one surface, and those must be more even.
        if (plane.scatter > (is_noisy[start] && depth < deepest ? std::clamp(depth / 6, EVEN, 3 * EVEN) : EVEN)) {
            depth = depth_under(0.4);
            if (plane.scatter > EVEN / 4) return false;
        }
        if (depth < shallowest + plane.scatter || (depth > deepest && patch.size() > 1)) return false;
        // Returns that got through a crop are as deep as each other, and noise is not.
        for (size_t k = nearest, end = around.size(); k < end; ++k) widen(around[k]);
        size_t deep = 0, as_deep = 0;
        for (Index j : around) deep += depth_of(j) > shallowest, as_deep += std::abs(depth_of(j) - depth) < ALIKE;
        return as_deep < 2 + patch.size() || 5 * as_deep < 2 * deep;
    }

    const Seeds& points;
    const Graph& all;
    const double shallowest, deepest;
    const Index count = Index(points.size());
    // Each point's patch, by its first point, and the chain of the others from there.
    std::vector<Index> first = std::vector<Index>(count), next = std::vector<Index>(count, NONE);
    Flags pits = Flags(count), is_noisy = Flags(count);
    std::vector<Index> seen = std::vector<Index>(count), patch, around, sound;
    Index visit = 0;
    std::vector<double> spare;
};

}  // namespace

Flags find_pits(const Seeds& points, const Graph& all, const Options& options) {
    return Pits(points, all, options).find();
}

}  // namespace roadplane::terrain
