// The stages that find the ground among seeds: the lowest points of one-metre squares.
#pragma once

#include "terrain/cells.hpp"
#include "terrain/fit.hpp"
#include "terrain/options.hpp"
#include "terrain/raster.hpp"

namespace roadplane::terrain {

using Seeds = std::vector<Point>;

// Seeds far under nearly everything about them.
Flags find_strays(const Seeds& seeds, const Options& options);
// Seeds that lie alone under an even surface, however many others do so elsewhere.
Flags find_pits(const Seeds& seeds);
// Seeds that opening with ever wider windows never lowers abruptly.
Flags survive_opening(const Seeds& seeds, const Flags& strays, const Options& options);
// Seeds between two walls that both lead down: bridges, and roofs that meet a hillside.
Flags find_perched(const Seeds& seeds, const Flags& strays, const Options& options);
// Stretches of `ground` that walls raise above the rest.
Flags find_roofs(const Seeds& seeds, const Graph& all, const Graph& network, const Flags& ground, const Flags& covered,
                 const Options& options);
// Seeds of `ground` that stand out of it.
Flags find_spikes(const Seeds& seeds, const Graph& network, const Flags& ground, const Options& options);
// Adds to `ground` the seeds that continue its slopes, up to the brink of a terrace or the crest of a ridge.
void grow(const Seeds& seeds, const Graph& all, const Flags& barred, Flags& ground, const Options& options);
// Seeds of `ground` on low things, or in holes, amid dense and smooth ground.
Flags find_low_things(const Seeds& seeds, const Flags& ground, const Options& options);

// Upright seeds of `ground` that are above the open ground beside them.
Flags find_hanging(const Seeds& seeds, const Flags& ground, const Flags& upright, const Options& options);

// A point of the ground's surface.
struct Vertex : Point {
    double slope_x, slope_y;
    double band;       // How far from the surface the ground's points lie here.
    double roughness;  // The scatter of the seeds about it; NaN unless it is one.
};

// The cells must be in the order of `for_each_cell`, at least within each block.
std::vector<Vertex> find_ground(const std::vector<Cell>& cells, const Options& options);

}  // namespace roadplane::terrain
