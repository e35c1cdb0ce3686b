// Bindings of the loops behind a road's edges and the tracker.
#include "arrays.hpp"
#include "drive/cells.hpp"
#include "drive/contours.hpp"
#include "drive/lines.hpp"
#include "drive/memory.hpp"

namespace roadplane {
namespace {

ScoredPoints scored(const Places& places, const Labels& labels, const Values& scores, const Values& heights,
                    size_t side) {
    const size_t count = places.size();
    require(labels.size() == count && scores.size() == count && heights.size() == count,
            "each point needs a label, a score and a height");
    require(side > 0 && side <= Grid::MOST_SIDE, "a grid has 1 to 512 cells a side");
    return {{places.data(), count, side}, labels.data(), scores.data(), heights.data()};
}

auto drive_cells(Places places, Labels labels, Values scores, Values heights, size_t side, float headroom) {
    const ScoredPoints points = scored(places, labels, scores, heights, side);
    const auto field = [=] { return allocate<float>(side, side); };
    auto seen = field(), mean_scores = field(), mean_heights = field(), tops = field();
    {
        nb::gil_scoped_release released;
        average_ground(points, seen.data(), mean_scores.data(), mean_heights.data());
        find_tops(points, headroom, tops.data());
    }
    return std::tuple(seen, mean_scores, mean_heights, tops);
}

Output<double> drive_trace(Field filled, Field seen, Field scores, Field heights, size_t rim) {
    const size_t side = square_side(filled, seen, scores, heights);
    require(side <= Grid::MOST_SIDE && 2 * rim < side, "the grid is too large, or all rim");
    return to_table(trace({side, filled.data(), seen.data(), scores.data(), heights.data()}, rim));
}

Output<double> drive_smooth_line(Array<const double, 2> vertices, double step, double doubling_range, size_t passes) {
    require(vertices.shape(1) == 3, "a vertex has three coordinates");
    Line line(vertices.shape(0));
    for (size_t i = 0; i < line.size(); ++i) std::copy_n(vertices.data() + 3 * i, 3, line[i].data());
    return to_table(smooth_line(line, {step, doubling_range, passes}));
}

auto drive_fuse_road(Places places, Labels labels, Values scores, GridShape shape, Placing placing, nb::handle given,
                     Array<float, 2> beliefs, Array<float, 2> weights) {
    FusionOptions options;
    READ_OPTION(options, given, reach), READ_OPTION(options, given, half_weight_range);
    READ_OPTION(options, given, retention), READ_OPTION(options, given, hysteresis),
        READ_OPTION(options, given, spread);
    const Grid grid(shape);
    const ScoredPoints points = scored(places, labels, scores, scores, grid.side);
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
                       nb::handle given, Array<float, 2> remembered) {
    GroundOptions options;
    READ_OPTION(options, given, reach), READ_OPTION(options, given, agreement);
    READ_OPTION(options, given, most_correction), READ_OPTION(options, given, fewest_compared);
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
    module.def("drive_cells", &drive_cells, "places"_a.noconvert(), "labels"_a.noconvert(), "scores"_a.noconvert(),
               "heights"_a.noconvert(), "side"_a, "headroom"_a,
               "For each cell: 1 if it holds ground, that ground's mean score and mean height, and the greatest\n"
               "non-ground height under `headroom`. Each is 0 where there is none.");
    module.def("drive_trace", &drive_trace, "filled"_a.noconvert(), "seen"_a.noconvert(), "scores"_a.noconvert(),
               "heights"_a.noconvert(), "rim"_a,
               "Column, row, the road's height, contrast and the contour's number, at each vertex where `filled` is\n"
               "a half and both road and other ground were seen. The road is on the left.");
    module.def("drive_smooth_line", &drive_smooth_line, "vertices"_a.noconvert(), "step"_a, "doubling_range"_a,
               "passes"_a,
               "Vertices blurred `passes` times with (1, 2, 1). An open line keeps its ends.\n\n"
               "They are `step` apart at the origin, and twice that at `doubling_range`.");
}

}  // namespace roadplane
