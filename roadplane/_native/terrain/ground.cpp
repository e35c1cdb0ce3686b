// The order of the stages.
#include "terrain/surface.hpp"

namespace roadplane::terrain {
namespace {

// Metres: the widest band at the foot of a wall.
constexpr double UPRIGHT_BAND = 0.15;

std::vector<Index> flagged(const Flags& flags) {
    return those(flags.size(), [&](size_t i) { return flags[i]; });
}

// Of the chosen seeds alone, and of them all.
std::pair<Graph, Graph> networks_of(const Seeds& seeds, const Flags& chosen) {
    Tin tin(seeds);
    tin.insert(flagged(chosen));
    Graph some = tin.graph();
    tin.insert(those(seeds.size(), [&](size_t i) { return !chosen[i]; }));
    return {std::move(some), tin.graph()};
}

Flags either(Flags flags, const Flags& more) {
    for (size_t i = 0; i < flags.size(); ++i) flags[i] |= more[i];
    return flags;
}

void clear(Flags& flags, const Flags& these) {
    for (size_t i = 0; i < flags.size(); ++i) flags[i] &= !these[i];
}

// Cells with too few points about them to make a surface.
Flags find_lone(const std::vector<Cell>& cells, const std::vector<Point>& points) {
    constexpr double SIDE = 12, FEWEST = 10;
    const Raster raster(points, SIDE, 1);
    std::vector<double> counts(raster.size());
    for (const Cell& cell : cells)
        for (Index at = raster.at(cell), y = -1; y <= 1; ++y)
            for (Index x = -1; x <= 1; ++x) counts[at + y * raster.width + x] += cell.count;
    Flags lone(cells.size());
    for (size_t i = 0; i < cells.size(); ++i) lone[i] = counts[raster.at(cells[i])] < FEWEST;
    return lone;
}

Flags find_ground_seeds(const Seeds& seeds, const Flags& covered, const Flags& upright, Flags& barred,
                        const Options& options) {
    const Flags strays = either(find_strays(seeds, options), find_pits(seeds));
    Flags ground = survive_opening(seeds, strays, options);
    barred = find_perched(seeds, strays, options);
    clear(ground, barred);
    const auto [network, all] = networks_of(seeds, ground);
    clear(ground, find_roofs(seeds, all, network, ground, covered, options));
    clear(ground, find_spikes(seeds, network, ground, options));
    grow(seeds, all, barred, ground, options);
    clear(ground, find_hanging(seeds, ground, upright, options));
    clear(ground, find_low_things(seeds, ground, options));
    return ground;
}

// By counting, which for so few values is quicker than sorting.
float median(const std::vector<float>& values) {
    float middle = -INFINITE;
    for (float value : values) {
        size_t below = 0;
        for (float other : values) below += other < value;
        middle = greater(middle, below <= values.size() / 2 ? value : -INFINITE);
    }
    return middle;
}

// Sets the slope, roughness and band of each vertex of the network. Upright cells say nothing of the last two.
void describe(const Tin& tin, const std::vector<Index>& linked, const std::vector<Cell>& cells,
              std::vector<Vertex>& vertices, const Options& options) {
    const Graph network = tin.graph();
    std::vector<float> bands(cells.size()), smoothed(cells.size());
    for (Index i : linked) {
        Fit fit(cells[i]);
        fit.add(cells[i]);
        for (Index j : network[i])
            fit.add(cells[j], (cells[j].upright ? 0.01 : 1) / (1 + squared_distance(cells[i], cells[j]) / 4));
        const Plane plane = fit.plane();
        vertices[i].slope_x = plane.slope_x, vertices[i].slope_y = plane.slope_y;
        vertices[i].roughness = plane.scatter;
        // Half of a cell's points span half of its rise, however smooth it is.
        const double tilt = plane.slope() * CELL / 2, spread = cells[i].spread;
        const double noise = spread > tilt ? std::sqrt(spread * spread - tilt * tilt) : 0;
        bands[i] = float(lesser(greater(options.band_scatters * plane.scatter, 3 * noise),
                                cells[i].upright ? UPRIGHT_BAND : options.widest_band));
    }
    // The median forgets a kerb, and the mean steadies what is left.
    std::vector<float> around;
    for (int pass = 0; pass < 3; ++pass, bands.swap(smoothed))
        for (Index i : linked) {
            around.assign(1, bands[i]);
            for (Index j : network[i]) around.push_back(bands[j]);
            smoothed[i] =
                pass == 0 ? median(around) : std::accumulate(around.begin(), around.end(), 0.0f) / float(around.size());
        }
    for (size_t i = 0; i < cells.size(); ++i) vertices[i].band = greater<double>(bands[i], options.clearance);
}

// Whether a cell that is no ground seed belongs to the surface through those that are.
bool fits(const Cell& cell, const Sample& s, bool is_seed, bool barred, const Options& options) {
    if (!barred && is_at_wall(s) && std::abs(cell.z - s.highest) < s.band) return true;  // the brink of a terrace
    if (!barred && is_seed && !cell.upright && s.slope() > 1.1 && cell.z < s.highest && cell.z > s.lowest)
        return true;  // the face of a cliff
    // Away from its vertices the surface is less sure, the more so where it is rough or steep.
    const double doubt = options.gap_slope * s.band / options.widest_band + options.gap_tilt * lesser(s.slope(), 1.0);
    const double most = 0.75 * s.band + (cell.upright ? 0 : doubt * lesser(s.gap, 3.0));
    // Only on smooth ground is what lies lower a hole.
    return cell.z < s.z + most && cell.z > s.z - most - 4 * (s.band - options.clearance);
}

}  // namespace

std::vector<Vertex> find_ground(const std::vector<Cell>& cells, const Options& options) {
    const std::vector<Point> points(cells.begin(), cells.end());
    const Raster raster(points, 1, 0);
    const Flags lone = find_lone(cells, points);
    auto seed_at = raster.lowest(points, [&](size_t i) { return !lone[i]; });
    const auto sources = those(points.size(), [&](size_t i) { return seed_at[raster.at(points[i])] == Index(i); });
    Seeds seeds;
    Flags covered(sources.size()), upright, barred;
    for (Index i : sources) {
        seed_at[raster.at(points[i])] = Index(seeds.size());
        seeds.push_back(points[i]), upright.push_back(cells[i].upright != 0);
    }
    for (const Cell& cell : cells)
        if (const Index seed = seed_at[raster.at(cell)]; seed != NONE)
            covered[seed] |= cell.z + cell.top > seeds[seed].z + options.storey;
    const Flags seeded = find_ground_seeds(seeds, covered, upright, barred, options);

    Flags ground(cells.size());
    for (size_t i = 0; i < seeds.size(); ++i) ground[sources[i]] = seeded[i];
    std::vector<Vertex> vertices;
    vertices.reserve(cells.size());
    for (const Point& p : points) vertices.push_back({p, 0, 0, 0, 0});
    Tin tin(points);
    tin.insert(flagged(ground));
    describe(tin, flagged(ground), cells, vertices, options);
    Flags settled = either(lone, ground);
    for (int round = 0; round < 2; ++round) {
        Sampler sampler(tin, vertices);
        const auto taken = those(cells.size(), [&](size_t i) {
            if (settled[i]) return false;
            const Sample sample = sampler.at(points[i]);
            settled[i] = points[i].z > sample.highest + options.storey;
            const Index seed = seed_at[raster.at(points[i])];
            // Slopes across a wall would throw the surface far off where it overhangs the last vertex.
            const double tilt = is_at_wall(sample) ? 0 : 1;
            vertices[i] = {points[i], tilt * sample.slope_x, tilt * sample.slope_y, sample.band, std::nan("")};
            return fits(cells[i], sample, sources[seed] == Index(i), barred[seed], options);
        });
        for (Index i : taken) ground[i] = settled[i] = true;
        if (round == 0) tin.insert(taken);
    }
    size_t kept = 0;
    for (Index i : flagged(ground)) vertices[kept++] = vertices[i];
    vertices.resize(kept);
    return vertices;
}

}  // namespace roadplane::terrain
