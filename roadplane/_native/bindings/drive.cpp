// Bindings of the loops behind the tracker.
#include "arrays.hpp"
#include "drive/memory.hpp"

namespace roadplane {
namespace {

auto drive_fuse_road(Places places, Labels labels, Values scores, GridShape shape, Placing placing,
                     const Options& options, Array<float, 2> beliefs, Array<float, 2> weights) {
    const Grid grid(shape);
    require(labels.size() == places.size() && scores.size() == places.size(), "each point needs a label and a score");
    const ScoredPoints points{{places.data(), places.size(), grid.side}, labels.data(), scores.data()};
    const RoadMemory memory{square_side(beliefs, weights), beliefs.data(), weights.data()};
    auto fused_labels = allocate<std::uint8_t>(places.size());
    auto fused_scores = allocate<float>(places.size());
    {
        nb::gil_scoped_release released;
        fuse_road(points, grid, placing, options, memory, fused_labels.data(), fused_scores.data());
    }
    return std::pair(fused_labels, fused_scores);
}

auto drive_fuse_ground(Field elevations, Array<const bool, 2> seen, Places places, GridShape shape, Placing placing,
                       const Options& options, Array<float, 2> remembered) {
    const Grid grid(shape);
    const size_t side = square_side(remembered);
    require(square_side(elevations, seen) == grid.side && side > 0 && side <= Grid::MOST_SIDE,
            "each cell needs an elevation, and the memory 1 to 512 cells a side");
    auto fused = allocate<float>(grid.side, grid.side);
    bool agrees;
    {
        nb::gil_scoped_release released;
        agrees = fuse_ground({elevations.data(), seen.data()}, {places.data(), places.size(), grid.side}, grid, placing,
                             options, side, remembered.data(), fused.data());
    }
    return std::pair(agrees, fused);
}

}  // namespace

void bind_drive(nb::module_& module) {
    module.def("drive_fuse_road", &drive_fuse_road, "places"_a.noconvert(), "labels"_a.noconvert(),
               "scores"_a.noconvert(), "grid"_a, "placing"_a, "options"_a, "beliefs"_a.noconvert(),
               "weights"_a.noconvert(),
               "Add the ground's scores to `beliefs` and `weights`, and return the labels and scores that they give.");
    module.def("drive_fuse_ground", &drive_fuse_ground, "elevations"_a.noconvert(), "seen"_a.noconvert(),
               "places"_a.noconvert(), "grid"_a, "placing"_a, "options"_a, "remembered"_a.noconvert(),
               "Whether the scan's ground agrees with `remembered` and, if so, its elevations with the remembered\n"
               "ones in the cells that hold no point. The seen cells then overwrite `remembered`.");
}

}  // namespace roadplane
