// Bindings of the loops that find a scan's frame and plane from a sample.
#include "arrays.hpp"
#include "bindings/remembered.hpp"
#include "scan/directions.hpp"
#include "scan/evidence.hpp"
#include "scan/plane.hpp"

namespace roadplane {
namespace {

using Rows = Array<const float, 2>;

Sample sample_of(const Rows& rows, size_t count = 3) {
    require(rows.shape(0) == count, "a sample has the wrong number of rows");
    return {rows.data(), rows.shape(1)};
}

PlaneOptions plane_options(nb::handle given) {
    PlaneOptions options;
    READ_OPTION(options, given, flat_span);
    READ_OPTION(options, given, flat_slope);
    READ_OPTION(options, given, headroom);
    READ_OPTION(options, given, column);
    READ_OPTION(options, given, column_slope);
    READ_OPTION(options, given, body_radius);
    READ_OPTION(options, given, body_drop);
    return options;
}

FitOptions fit_options(nb::handle given) {
    FitOptions options;
    READ_OPTION(options, given, near_share);
    READ_OPTION(options, given, first_step);
    READ_OPTION(options, given, least_cosine);
    READ_OPTION(options, given, fewest_cells);
    READ_OPTION(options, given, steps);
    READ_OPTION(options, given, bias_scales);
    return options;
}

ScoreOptions score_options(nb::handle given) {
    ScoreOptions options;
    READ_OPTION(options, given, near_share);
    READ_OPTION(options, given, roughness);
    READ_OPTION(options, given, roughness_slope);
    READ_OPTION(options, given, step);
    return options;
}

RunOptions run_options(nb::handle given) {
    RunOptions options;
    READ_OPTION(options, given, roughness);
    READ_OPTION(options, given, roughness_slope);
    READ_OPTION(options, given, overhead);
    READ_OPTION(options, given, body_radius);
    READ_OPTION(options, given, ratio);
    READ_OPTION(options, given, length);
    return options;
}

EvidenceOptions evidence_options(nb::handle given) {
    EvidenceOptions options;
    READ_OPTION(options, given, thickness);
    READ_OPTION(options, given, thickness_slope);
    READ_OPTION(options, given, knee_height);
    READ_OPTION(options, given, depth);
    READ_OPTION(options, given, steepest_fall);
    READ_OPTION(options, given, sky);
    READ_OPTION(options, given, body_radius);
    READ_OPTION(options, given, lowest_thing);
    READ_OPTION(options, given, highest_thing);
    return options;
}

template <typename T>
auto draw_sample(Points<T> points, size_t wanted, float reach, double softness, double scale) {
    Drawn<T> drawn;
    std::array<double, 3> centre;
    {
        nb::gil_scoped_release released;
        drawn = draw(Cloud<T>{points.data(), points.shape(0), points.stride(0), points.stride(1)}, wanted, reach);
        centre = geometric_median(drawn.points, softness);
    }
    const size_t count = drawn.points.size();
    auto rows = allocate<float>(3, count);
    float* out = rows.data();
    for (size_t k = 0; k < 3; ++k)
        for (size_t i = 0; i < count; ++i) *out++ = float((drawn.points[i][k] - centre[k]) * scale);
    return std::tuple(rows, centre, drawn.valid, drawn.farthest);
}

std::vector<float> radii_about(Rows rows, Vector place, std::vector<float> shares) {
    const Sample points = sample_of(rows);
    nb::gil_scoped_release released;
    return radii(points, place, shares);
}

std::vector<float> thinning_about(Rows rows, std::vector<Vector> places, size_t probes, size_t neighbours) {
    const Sample points = sample_of(rows);
    nb::gil_scoped_release released;
    return thinning(points, places, probes, neighbours);
}

float area_on_plane(Rows rows, size_t count, Plane plane, float band, float voxel) {
    const Sample points = sample_of(rows);
    nb::gil_scoped_release released;
    return share_of_area(points, count, plane, band, voxel);
}

Output<float> find_underfoot(Rows rows, Axes axes, Vector viewpoint, float ceiling, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<plane_options>(given);
    std::vector<Vector> found;
    {
        nb::gil_scoped_release released;
        found = underfoot(points, {axes, viewpoint}, ceiling, options);
    }
    auto flat = allocate<float>(3, found.size());
    for (size_t k = 0; k < 3; ++k)
        for (size_t i = 0; i < found.size(); ++i) flat.data()[k * found.size() + i] = found[i][k];
    return flat;
}

std::optional<Plane> fit_cells(Rows rows, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<fit_options>(given);
    nb::gil_scoped_release released;
    return fit(points, options);
}

Plane refit_plane(Rows rows, Plane plane, std::vector<float> scales) {
    const Sample points = sample_of(rows, 4);
    nb::gil_scoped_release released;
    return refit(points, points.z + points.count, plane, scales);
}

std::array<float, 3> score_plane(Rows rows, Plane plane, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<score_options>(given);
    nb::gil_scoped_release released;
    return score(points, plane, options);
}

std::uint64_t find_runs(Rows rows, Axes axes, Vector foot, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<run_options>(given);
    nb::gil_scoped_release released;
    return unbroken_runs(points, {axes, foot}, options);
}

auto weigh_plane(Rows rows, Axes axes, Vector foot, float eye, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<evidence_options>(given);
    nb::gil_scoped_release released;
    const Evidence e = weigh(points, {axes, foot}, eye, options);
    return std::tuple(e.on, e.open, e.open_cells, e.cells, e.deep_cells, e.beside, e.buried, e.sunk, e.aloft,
                      e.standing, e.hanging, e.width);
}

std::vector<Vector> find_directions(Rows rows, float band, nb::handle given) {
    const Sample points = sample_of(rows);
    DirectionOptions options;
    options.band = band;
    READ_OPTION(options, given, triangles);
    READ_OPTION(options, given, scored_points);
    READ_OPTION(options, given, most);
    READ_OPTION(options, given, same_cosine);
    nb::gil_scoped_release released;
    return facing_directions(points, options);
}

}  // namespace

void bind_frame(nb::module_& module) {
    module.attr("FARTHEST") = FARTHEST;
    const char* drawing =
        "About `wanted` valid points nearer than `reach` to the origin, whatever the order of the rows.\n\n"
        "Returns (points - centre) * scale as (3, n); their centre, a median that is a mean within `softness`;\n"
        "the count of all such points; and the farthest of them.";
    module.def("draw_sample", &draw_sample<float>, "points"_a.noconvert(), "wanted"_a, "reach"_a, "softness"_a,
               "scale"_a, drawing);
    module.def("draw_sample", &draw_sample<double>, "points"_a.noconvert(), "wanted"_a, "reach"_a, "softness"_a,
               "scale"_a, drawing);
    module.def("radii_about", &radii_about, "rows"_a.noconvert(), "place"_a, "shares"_a,
               "The distances from a place within which these shares of the points lie, to about a fiftieth.");
    module.def(
        "thinning_about", &thinning_about, "rows"_a.noconvert(), "places"_a, "probes"_a, "neighbours"_a,
        "For each place, the correlation of log(gap to the nearest neighbour) with log(distance from the place).");
    module.def("area_on_plane", &area_on_plane, "rows"_a.noconvert(), "count"_a, "plane"_a, "band"_a, "voxel"_a,
               "The share of the first `count` points' voxels that lie within `band` of the plane.");
    module.def("find_underfoot", &find_underfoot, "rows"_a.noconvert(), "axes"_a, "viewpoint"_a, "ceiling"_a,
               "options"_a, "The lowest point of each flat log-polar cell under `ceiling`, at axes @ (p - viewpoint).");
    module.def("fit_cells", &fit_cells, "rows"_a.noconvert(), "options"_a,
               "The plane by PSGM from a level start, less its bias. None if the points are too few, or it too steep.");
    module.def("refit_plane", &refit_plane, "rows"_a.noconvert(), "plane"_a, "scales"_a,
               "The plane after a reweighted step for each scale, with weights rows[3] / (1 + (r / scale)^2)^2.");
    module.def("score_plane", &score_plane, "rows"_a.noconvert(), "plane"_a, "options"_a,
               "The fields of `Level` after its plane.");
    module.def("find_runs", &find_runs, "rows"_a.noconvert(), "axes"_a, "foot"_a, "options"_a,
               "A bit for each of 64 sectors in which the plane through `foot` runs unbroken from the nearest point.");
    module.def("weigh_plane", &weigh_plane, "rows"_a.noconvert(), "axes"_a, "foot"_a, "eye"_a, "options"_a,
               "The fields of `Evidence`, for the plane through `foot` and a sensor `eye` over that.");
    module.def("find_directions", &find_directions, "rows"_a.noconvert(), "band"_a, "options"_a,
               "The normals, either way round, of the planes that have most points within `band`.");
}

}  // namespace roadplane
