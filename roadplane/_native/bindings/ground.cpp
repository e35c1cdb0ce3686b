// Bindings of the loops from a scan's points to its surface and labels.
#include "arrays.hpp"
#include "bindings/remembered.hpp"
#include "ground/binning.hpp"
#include "ground/labels.hpp"
#include "ground/surface.hpp"

namespace roadplane {
namespace {

using Smoothing = std::tuple<size_t, float, float>;

SmoothingOptions scale_of(const Smoothing& given) {
    return {std::get<0>(given), std::get<1>(given), std::get<2>(given)};
}

std::vector<SmoothingOptions> scales_of(nb::handle given) {
    std::vector<SmoothingOptions> scales;
    for (const Smoothing& scale : nb::cast<std::vector<Smoothing>>(given)) scales.push_back(scale_of(scale));
    return scales;
}

template <typename T>
auto bin_points(Points<T> points, std::array<double, 3> centre, Axes axes, float reach, GridShape shape,
                float headroom) {
    const Grid grid(shape);
    const size_t count = points.shape(0);
    auto places = allocate<std::uint32_t>(count);
    auto heights = allocate<float>(count);
    auto lowest = allocate<float>(grid.side, grid.side), tops = allocate<float>(grid.side, grid.side);
    {
        nb::gil_scoped_release released;
        bin(cloud_of(points), {centre, axes, reach}, grid, headroom, places.data(), heights.data(), lowest.data(),
            tops.data());
    }
    return std::tuple(places, heights, lowest, tops);
}

HillOptions hill_options(nb::handle given) {
    HillOptions options;
    READ_OPTION(options, given, sure_step);
    READ_OPTION(options, given, sure_bend);
    READ_OPTION(options, given, most_step);
    READ_OPTION(options, given, most_bend);
    READ_OPTION(options, given, most_miss);
    READ_OPTION(options, given, baseline);
    READ_OPTION(options, given, steepest);
    READ_OPTION(options, given, longest_gap);
    READ_OPTION(options, given, lowest);
    return options;
}

SurfaceOptions surface_options(nb::handle given) {
    SurfaceOptions options = {};
    options.coarse = scales_of(given.attr("coarse")), options.fine = scales_of(given.attr("fine"));
    options.filling = scales_of(given.attr("filling")), options.stiffening = scales_of(given.attr("stiffening"));
    options.hills = hill_options(given.attr("hills"));
    READ_OPTION(options, given, lower_land);
    READ_OPTION(options, given, flat_span);
    READ_OPTION(options, given, upright_weight);
    READ_OPTION(options, given, near);
    READ_OPTION(options, given, steepest);
    READ_OPTION(options, given, most_rise);
    READ_OPTION(options, given, depth);
    READ_OPTION(options, given, cliff_slope);
    READ_OPTION(options, given, cliff_step);
    READ_OPTION(options, given, least_patch);
    return options;
}

ObstacleOptions obstacle_options(nb::handle given) {
    ObstacleOptions options;
    options.filling = scales_of(given.attr("filling"));
    options.surroundings = scale_of(nb::cast<Smoothing>(given.attr("surroundings")));
    READ_OPTION(options, given, clearance);
    READ_OPTION(options, given, outlines);
    READ_OPTION(options, given, tallest);
    READ_OPTION(options, given, longest);
    READ_OPTION(options, given, smooth);
    READ_OPTION(options, given, smooth_growth);
    READ_OPTION(options, given, roughness_gain);
    READ_OPTION(options, given, widest);
    READ_OPTION(options, given, ridge);
    READ_OPTION(options, given, top_share);
    READ_OPTION(options, given, bank);
    READ_OPTION(options, given, bank_gain);
    READ_OPTION(options, given, wall_roughness);
    return options;
}

LabelOptions label_options(nb::handle given) {
    LabelOptions options;
    READ_OPTION(options, given, thickness);
    READ_OPTION(options, given, depth);
    READ_OPTION(options, given, skirt);
    READ_OPTION(options, given, toe);
    READ_OPTION(options, given, share_of_limit);
    return options;
}

template <typename T>
auto find_ground(Points<T> points, std::array<double, 3> centre, Axes axes, std::optional<float> reach, GridShape shape,
                 float headroom, float eye, nb::handle following, nb::handle obstacles, nb::handle labelling) {
    BandOptions options{remembered<surface_options>(following), remembered<obstacle_options>(obstacles),
                        remembered<label_options>(labelling)};
    options.surface.eye = eye;
    const Grid grid(shape);
    const size_t count = points.shape(0), side = grid.side;
    auto places = allocate<std::uint32_t>(count);
    auto labels = allocate<std::uint8_t>(count);
    auto heights = allocate<float>(count), tops = allocate<float>(side, side), surface = allocate<float>(side, side);
    auto seen = allocate<bool>(side, side);
    {
        nb::gil_scoped_release released;
        const Buffer<float> lowest(side * side);
        bin(cloud_of(points), {centre, axes, reach}, grid, headroom, places.data(), heights.data(), lowest,
            tops.data());
        const Spans spans(side, lowest);
        label_ground({grid, lowest, tops.data(), spans}, {places.data(), count, side}, options,
                     {surface.data(), reinterpret_cast<std::uint8_t*>(seen.data()), heights.data(), labels.data()});
    }
    return std::tuple(places, labels, heights, tops, surface, seen);
}

Output<float> smooth_field(Field levels, Field weights, std::variant<double, Field> prior, size_t block, float reach,
                           float inertia) {
    const Field* field = std::get_if<Field>(&prior);
    const size_t side = square_side(levels, weights, field ? *field : levels);
    auto smoothed = allocate<float>(side, side);
    nb::gil_scoped_release released;
    if (field)
        std::copy_n(field->data(), side * side, smoothed.data());
    else
        std::fill_n(smoothed.data(), side * side, float(std::get<double>(prior)));
    smooth({Spans(side), levels.data(), weights.data()}, {block, reach, inertia}, 1, smoothed.data());
    return smoothed;
}

template <typename T>
void bind_passes(nb::module_& module) {
    module.def(
        "bin_points", &bin_points<T>, "points"_a.noconvert(), "centre"_a, "axes"_a, "reach"_a, "grid"_a, "headroom"_a,
        "Place each point at axes @ (p - centre) on the grid. Those beyond `reach` of the origin are invalid.\n\n"
        "Returns each point's place and height, and each cell's lowest height and top (infinite where empty).");
    module.def("find_ground", &find_ground<T>, "points"_a.noconvert(), "centre"_a, "axes"_a, "reach"_a.none(), "grid"_a,
               "headroom"_a, "eye"_a, "following"_a, "obstacles"_a, "labelling"_a,
               "Bin the points as `bin_points` does, and find their ground, for a sensor `eye` over the plane.\n\n"
               "A `reach` of None says that every point is valid, which spares checking them.\n"
               "Returns each point's place, label and height over the surface; and each cell's top, its surface,\n"
               "and whether it holds ground.");
}

}  // namespace

void bind_ground(nb::module_& module) {
    bind_passes<float>(module), bind_passes<double>(module);
    module.def("smooth_field", &smooth_field, "levels"_a.noconvert(), "weights"_a.noconvert(), "prior"_a.noconvert(),
               "block"_a, "reach"_a, "inertia"_a,
               "The prior plus the local mean of the levels' residuals from it, over blocks of cells.\n\n"
               "The weights are multiplied by Tukey's, which fall to zero at `reach` above the prior and twice\n"
               "that below. `inertia` is the weight of a residual of zero in each block.");
}

}  // namespace roadplane
