// Bindings of the loops from a scan's points to its surface and labels.
#include "arrays.hpp"
#include "scan/binning.hpp"
#include "scan/labels.hpp"
#include "scan/surface.hpp"

namespace roadplane {
namespace {

using Smoothing = std::tuple<size_t, float, float>;

std::vector<SmoothingOptions> scales_of(nb::handle given) {
    std::vector<SmoothingOptions> scales;
    for (const auto& [block, reach, inertia] : nb::cast<std::vector<Smoothing>>(given))
        scales.push_back({block, reach, inertia});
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
        bin(Cloud<T>{points.data(), count, points.stride(0), points.stride(1)}, {centre, axes, reach}, grid, headroom,
            places.data(), heights.data(), lowest.data(), tops.data());
    }
    return std::tuple(places, heights, lowest, tops);
}

auto follow_surface(Field lowest, Field tops, GridShape shape, float eye, nb::handle given) {
    const Grid grid(shape);
    require(square_side(lowest, tops) == grid.side, "the fields must be the grid's size");
    SurfaceOptions options;
    options.eye = eye;
    options.coarse_to_fine = scales_of(given.attr("coarse_to_fine")),
    options.filling = scales_of(given.attr("filling"));
    READ_OPTION(options, given, flat_span), READ_OPTION(options, given, upright_weight),
        READ_OPTION(options, given, near);
    READ_OPTION(options, given, steepest), READ_OPTION(options, given, most_rise), READ_OPTION(options, given, depth);
    READ_OPTION(options, given, cliff_slope), READ_OPTION(options, given, cliff_step),
        READ_OPTION(options, given, least_patch);
    auto surface = allocate<float>(grid.side, grid.side), bare = allocate<float>(grid.side, grid.side);
    {
        nb::gil_scoped_release released;
        fit_surface(grid, lowest.data(), tops.data(), options, surface.data(), bare.data());
    }
    return std::pair(surface, bare);
}

Output<std::uint8_t> label_points(Array<const std::uint32_t, 1> places, Array<float, 1> heights,
                                  Array<const std::int32_t, 2> bands) {
    const Binned points{places.data(), places.size(), square_side(bands)};
    require(heights.size() == points.count && points.side > 0, "each point needs a height, and the grid a cell");
    auto labels = allocate<std::uint8_t>(points.count);
    nb::gil_scoped_release released;
    label(points, bands.data(), heights.data(), labels.data());
    return labels;
}

Output<float> smooth_field(Field levels, Field weights, std::variant<double, Field> prior, size_t block, float reach,
                           float inertia) {
    const Field* field = std::get_if<Field>(&prior);
    const size_t side = square_side(levels, weights, field ? *field : levels);
    auto smoothed = allocate<float>(side, side);
    nb::gil_scoped_release released;
    const float constant = field ? 0 : float(std::get<double>(prior));
    const Buffer<float> filled(constant == 0 ? 0 : side * side, constant);
    smooth(side, levels.data(), weights.data(),
           field           ? field->data()
           : constant == 0 ? nullptr
                           : filled.data(),
           {block, reach, inertia}, smoothed.data());
    return smoothed;
}

}  // namespace

void bind_ground(nb::module_& module) {
    const char* binning =
        "Place each point at axes @ (p - centre) on the grid. Those beyond `reach` of the origin are invalid.\n\n"
        "Returns each point's place and height, and each cell's lowest height and top (infinite where empty).";
    module.def("bin_points", &bin_points<float>, "points"_a.noconvert(), "centre"_a, "axes"_a, "reach"_a, "grid"_a,
               "headroom"_a, binning);
    module.def("bin_points", &bin_points<double>, "points"_a.noconvert(), "centre"_a, "axes"_a, "reach"_a, "grid"_a,
               "headroom"_a, binning);
    module.def("follow_surface", &follow_surface, "lowest"_a.noconvert(), "tops"_a.noconvert(), "grid"_a, "eye"_a,
               "options"_a, "The smooth surface's height in each cell, and 1 for each cell of bare ground.");
    module.def("label_points", &label_points, "places"_a.noconvert(), "heights"_a.noconvert(), "bands"_a.noconvert(),
               "Label 1 the points within their cell's band, 255 the invalid and 0 the rest.\n\n"
               "Overwrites `heights` with those above the band's surface.");
    module.def("smooth_field", &smooth_field, "levels"_a.noconvert(), "weights"_a.noconvert(), "prior"_a.noconvert(),
               "block"_a, "reach"_a, "inertia"_a,
               "The prior plus the local mean of the levels' residuals from it, over blocks of cells.\n\n"
               "The weights are multiplied by Tukey's, which fall to zero at `reach` above the prior and twice\n"
               "that below. `inertia` is the weight of a residual of zero in each block.");
}

}  // namespace roadplane
