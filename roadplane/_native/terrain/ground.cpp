// The order of the stages.
#include "terrain/surface.hpp"

namespace roadplane::terrain {
namespace {

std::vector<Index> flagged(const Flags& flags) {
    return those(flags.size(), [&](size_t i) { return flags[i]; });
}

Graph network_of(const Seeds& seeds, const Flags& chosen) {
    Tin tin(seeds);
    tin.insert(flagged(chosen));
    return tin.graph();
}

// Returns how many were cleared.
size_t clear(Flags& flags, const Flags& these) {
    size_t count = 0;
    for (size_t i = 0; i < flags.size(); ++i) count += flags[i] & these[i], flags[i] &= !these[i];
    return count;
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

Flags find_ground_seeds(const Seeds& seeds, Flags& barred, const Options& options) {
    const Flags strays = find_strays(seeds, options);
    Flags ground = survive_opening(seeds, strays, options);
    const Graph all = network_of(seeds, Flags(seeds.size(), true));
    barred = find_perched(seeds, strays, options);
    Graph network = network_of(seeds, ground);
    for (int storey = 0; storey < 4; ++storey) {
        const Flags roofs = find_roofs(seeds, all, network, ground, options);
        if (!clear(ground, roofs)) break;
        network = network_of(seeds, ground);
    }
    clear(ground, find_spikes(seeds, network, ground, options));
    grow(seeds, all, barred, ground, options);
    clear(ground, find_low_things(seeds, ground, options));
    return ground;
}

// Sets the slope and band of each vertex of the network.
void describe(const Tin& tin, const std::vector<Cell>& cells, std::vector<Vertex>& vertices, const Options& options) {
    const Graph network = tin.graph();
    std::vector<float> bands(cells.size()), smoothed(cells.size());
    for (size_t i = 0; i < cells.size(); ++i) {
        Fit fit(cells[i]);
        fit.add(cells[i]);
        for (Index j : network[i]) fit.add(cells[j], 1 / (1 + squared_distance(cells[i], cells[j]) / 4));
        const Plane plane = fit.plane();
        vertices[i].slope_x = plane.slope_x, vertices[i].slope_y = plane.slope_y;
        vertices[i].roughness = plane.scatter;
        // Half of a cell's points span half of its rise, however smooth it is.
        const double tilt = plane.slope() * CELL / 2, spread = cells[i].spread;
        const double noise = spread > tilt ? std::sqrt(spread * spread - tilt * tilt) : 0;
        bands[i] = float(lesser(greater(options.band_rough * plane.scatter, 3 * noise), options.band_most));
    }
    // The median forgets a kerb or the foot of a wall, and the mean steadies what is left.
    std::vector<float> around;
    for (int pass = 0; pass < 3; ++pass, bands.swap(smoothed))
        for (size_t i = 0; i < cells.size(); ++i) {
            around.assign(1, bands[i]);
            for (Index j : network[i]) around.push_back(bands[j]);
            const auto middle = around.begin() + around.size() / 2;
            if (pass == 0) std::nth_element(around.begin(), middle, around.end());
            smoothed[i] =
                pass == 0 ? *middle : std::accumulate(around.begin(), around.end(), 0.0f) / float(around.size());
        }
    for (size_t i = 0; i < cells.size(); ++i) vertices[i].band = greater<double>(bands[i], options.clearance);
}

}  // namespace

std::vector<Vertex> find_ground(const std::vector<Cell>& cells, const Options& options) {
    const std::vector<Point> points(cells.begin(), cells.end());
    const Raster raster(points, 1, 0);
    const Flags lone = find_lone(cells, points);
    const auto lowest = raster.lowest(points, [&](size_t i) { return !lone[i]; });
    const auto sources = those(points.size(), [&](size_t i) { return lowest[raster.at(points[i])] == Index(i); });
    Seeds seeds;
    for (Index i : sources) seeds.push_back(points[i]);
    Flags barred;
    const Flags seeded = find_ground_seeds(seeds, barred, options);

    Flags ground(cells.size());
    for (size_t i = 0; i < seeds.size(); ++i) ground[sources[i]] = seeded[i];
    std::vector<Vertex> vertices;
    vertices.reserve(cells.size());
    for (const Point& p : points) vertices.push_back({p, 0, 0, 0, 0});
    Tin tin(points);
    tin.insert(flagged(ground));
    describe(tin, cells, vertices, options);
    for (int round = 0; round < options.fill_rounds; ++round) {
        Sampler sampler(tin, vertices);
        const auto taken = those(cells.size(), [&](size_t i) {
            if (ground[i]) return false;
            const Sample s = sampler.at(points[i]);
            const double height = points[i].z - s.z;
            const double most = s.band * (1 + options.fill_base) * .6 +
                                lesser(s.gap, 3.0) * (options.fill_slope * s.band / options.band_most +
                                                      options.fill_tilt * lesser(s.slope, 1.0));
            vertices[i].band = s.band;
            return height < most && height > -most - 4 * (s.band - options.clearance);
        });
        for (Index i : taken) ground[i] = true;
        tin.insert(taken);
    }
    describe(tin, cells, vertices, options);
    std::vector<Vertex> kept;
    for (Index i : flagged(ground)) kept.push_back(vertices[i]);
    return kept;
}

}  // namespace roadplane::terrain
