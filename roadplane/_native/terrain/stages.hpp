// The steps that find the ground among seeds: the lowest points of one-metre squares.
// roadplane/detection/terrain/ has their order and their options, and the bindings say what each finds.
#pragma once

#include "options.hpp"
#include "terrain/cells.hpp"
#include "terrain/fit.hpp"
#include "terrain/raster.hpp"

namespace roadplane::terrain {

using Seeds = std::vector<Point>;

Flags find_strays(const Seeds& seeds, const Options& options);
Flags find_pits(const Seeds& points, const Graph& all, const Options& options);
Flags survive_opening(const Seeds& seeds, const Flags& strays, const Options& options);
Flags find_perched(const Seeds& seeds, const Flags& strays, const Options& options);
Flags find_mounds(const Seeds& seeds, const Graph& all, const Flags& ground, const Flags& barred,
                  const Options& options);
Flags find_roofs(const Seeds& seeds, const Graph& all, const Graph& network, const Flags& ground, const Flags& covered,
                 const Options& options);
Flags find_spikes(const Seeds& seeds, const Graph& network, const Flags& ground, const Options& options);
Flags grow(const Seeds& seeds, const Graph& all, Flags ground, const Flags& barred, const Options& options);
Flags find_low_things(const Seeds& seeds, const Flags& ground, const Options& options);

Flags find_hanging(const Seeds& seeds, const Flags& ground, const Flags& upright, const Options& options);

// A point of the ground's surface.
struct Vertex : Point {
    double slope_x, slope_y;
    double band;       // How far from the surface the ground's points lie here.
    double roughness;  // The scatter of the seeds about it. For another cell, minus its distance from the surface.
};

// Sets the slope, roughness and band of the network's vertices. Upright cells say nothing of the last two.
void describe(const Tin& tin, const Flags& linked, const Cell* cells, Vertex* vertices, const Options& options);

// Which of the chosen cells belong to the network's surface, and which are far above it. Each is given the surface's
// slope and band there.
std::pair<Flags, Flags> judge(const Tin& tin, const Flags& chosen, const Flags& is_seed, const Flags& barred,
                              const Cell* cells, Vertex* vertices, const Options& options);

}  // namespace roadplane::terrain
