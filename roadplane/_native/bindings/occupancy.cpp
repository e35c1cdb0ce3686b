// Bindings of the loops from a result to a planner's grid.
#include "planning/occupancy.hpp"

#include "arrays.hpp"

namespace roadplane {
namespace {

Output<float> unwarp_places(Places places, Values heights, Field elevations, GridShape shape, Axes axes, Vector shift) {
    const Grid grid(shape);
    require(square_side(elevations) == grid.side && heights.size() == places.size(),
            "each point needs a height, and each cell too");
    auto points = allocate<float>(3, places.size());
    nb::gil_scoped_release released;
    unwarp(grid, places.data(), heights.data(), places.size(), elevations.data(), axes, shift, points.data());
    return points;
}

auto rasterise_points(Array<const float, 2> points, Values heights, Labels labels, std::pair<size_t, size_t> shape,
                      float cell, float overhead) {
    const size_t count = points.shape(1);
    require(points.shape(0) == 3 && heights.size() == count && labels.size() == count,
            "each point needs a height and a label");
    require(shape.first < 1 << 20 && shape.second < 1 << 20 && shape.first * shape.second < 1u << 31,
            "the grid is too large");
    auto classes = allocate<std::uint8_t>(shape.first, shape.second);
    auto elevations = allocate<float>(shape.first, shape.second);
    {
        nb::gil_scoped_release released;
        rasterise(points.data(), heights.data(), labels.data(), count, {shape.first, shape.second, cell, overhead},
                  classes.data(), elevations.data());
    }
    return std::pair(classes, elevations);
}

auto resample_cells(Array<const std::uint8_t, 2> field, GridShape shape, Axes placing, std::pair<size_t, size_t> size) {
    const Grid grid(shape);
    require(square_side(field) == grid.side, "the field must be of that grid");
    auto values = allocate<std::uint8_t>(size.first, size.second);
    nb::gil_scoped_release released;
    resample(grid, field.data(), placing, size.first, size.second, values.data());
    return values;
}

}  // namespace

void bind_occupancy(nb::module_& module) {
    module.def("unwarp_places", &unwarp_places, "places"_a.noconvert(), "heights"_a.noconvert(),
               "elevations"_a.noconvert(), "grid"_a, "axes"_a, "shift"_a,
               "(3, N): each point as axes @ (x, y, height over the plane) + shift; NaN beyond the grid.");
    module.def("resample_cells", &resample_cells, "field"_a, "grid"_a, "placing"_a, "shape"_a,
               "The field's value at placing @ (column, row, 1) metres, for each row and column; its rim's beyond it.");
    module.def("rasterise_points", &rasterise_points, "points"_a, "heights"_a.noconvert(), "labels"_a.noconvert(),
               "shape"_a, "cell"_a, "overhead"_a,
               "Each cell's class and its ground's z, from (3, N) points that count from the grid's corner.\n\n"
               "Points `overhead` or higher are left out.");
}

}  // namespace roadplane
