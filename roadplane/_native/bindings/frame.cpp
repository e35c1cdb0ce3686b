// Bindings of the loops that find a scan's frame and plane from a sample.
#include "bindings/frame_options.hpp"
#include "bindings/remembered.hpp"
#include "frame/directions.hpp"
#include "frame/drawing.hpp"

namespace roadplane {
namespace {

using Rows = Array<const float, 2>;

Sample sample_of(const Rows& rows, size_t count = 3) {
    require(rows.shape(0) == count, "a sample has the wrong number of rows");
    return {rows.data(), rows.shape(1)};
}

template <typename T>
auto draw_sample(Points<T> points, size_t wanted, float reach, double softness, double scale, float shell) {
    Drawn<T> drawn;
    std::array<double, 3> centre;
    {
        nb::gil_scoped_release released;
        drawn = draw(cloud_of(points), wanted, reach);
        centre = geometric_median(drawn.points, softness);
    }
    const size_t count = drawn.points.size();
    auto rows = allocate<float>(3, count);
    float* out = rows.data();
    for (size_t k = 0; k < 3; ++k)
        for (size_t i = 0; i < count; ++i) *out++ = float((drawn.points[i][k] - centre[k]) * scale);
    const Place origin = {-centre[0] * scale, -centre[1] * scale, -centre[2] * scale};
    const size_t on_shell = count_on_shell({rows.data(), count}, narrowed(origin), shell);
    return std::tuple(rows, centre, origin, drawn.farthest, drawn.valid, on_shell);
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

Output<float> find_underfoot(Rows rows, Place viewpoint, Place up, float ceiling, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<plane_options>(given);
    Pooled<float> found;
    {
        nb::gil_scoped_release released;
        found = underfoot(points, {up, viewpoint}, ceiling, options);
    }
    auto flat = allocate<float>(3, found.size() / 3);
    std::copy(found.begin(), found.end(), flat.data());
    return flat;
}

LookOptions look_options(nb::handle plane, nb::handle levels) {
    return {remembered<plane_options>(plane), remembered<fit_options>(plane), remembered<level_options>(levels)};
}

std::optional<std::tuple<ExactPlane, float, float, float, bool>> look_under(Rows rows, Place viewpoint, Place up,
                                                                            double ceiling, nb::handle plane,
                                                                            nb::handle levels) {
    const Sample points = sample_of(rows);
    const LookOptions options = look_options(plane, levels);
    nb::gil_scoped_release released;
    const std::optional<Look> found = first_look(points, viewpoint, up, ceiling, options);
    if (!found) return {};
    return std::tuple(found->plane, found->fit, found->under, found->over, found->is_clear);
}

std::optional<std::pair<ExactPlane, float>> glance_at(Rows rows, Place origin, nb::handle plane, nb::handle levels,
                                                      nb::handle evidence, nb::handle given) {
    const Sample points = sample_of(rows);
    const LookOptions looking = look_options(plane, levels);
    const auto weighing = remembered<evidence_options>(evidence);
    const auto limits = remembered<glance_options>(given);
    nb::gil_scoped_release released;
    const std::optional<Glance> found = glance(points, origin, looking, weighing, limits);
    if (!found) return {};
    return std::pair(found->plane, found->radius);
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

std::uint64_t find_runs(Rows rows, ExactPlane plane, Place viewpoint, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<run_options>(given);
    nb::gil_scoped_release released;
    return unbroken_runs(points, Level::under(viewpoint, plane), options);
}

auto weigh_plane(Rows rows, ExactPlane plane, Place viewpoint, nb::handle given) {
    const Sample points = sample_of(rows);
    const auto options = remembered<evidence_options>(given);
    nb::gil_scoped_release released;
    const Evidence e = weigh(points, plane, viewpoint, options);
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
        "the origin in their frame; the farthest of all such points, and their count; and how many of those drawn\n"
        "are as far as any, to within the share `shell`.";
    module.def("draw_sample", &draw_sample<float>, "points"_a.noconvert(), "wanted"_a, "reach"_a, "softness"_a,
               "scale"_a, "shell"_a, drawing);
    module.def("draw_sample", &draw_sample<double>, "points"_a.noconvert(), "wanted"_a, "reach"_a, "softness"_a,
               "scale"_a, "shell"_a, drawing);
    module.def("radii_about", &radii_about, "rows"_a.noconvert(), "place"_a, "shares"_a,
               "The distances from a place within which these shares of the points lie, to about a fiftieth.");
    module.def(
        "thinning_about", &thinning_about, "rows"_a.noconvert(), "places"_a, "probes"_a, "neighbours"_a,
        "For each place, the correlation of log(gap to the nearest neighbour) with log(distance from the place).");
    module.def("area_on_plane", &area_on_plane, "rows"_a.noconvert(), "count"_a, "plane"_a, "band"_a, "voxel"_a,
               "The share of the first `count` points' voxels that lie within `band` of the plane.");
    module.def("find_underfoot", &find_underfoot, "rows"_a.noconvert(), "viewpoint"_a, "up"_a, "ceiling"_a, "options"_a,
               "The lowest point of each flat log-polar cell under `ceiling`, from the viewpoint along `level_axes`.");
    module.def("look_under", &look_under, "rows"_a.noconvert(), "viewpoint"_a, "up"_a, "ceiling"_a, "plane"_a,
               "levels"_a, "The first four fields of `Level`, and whether it needs no second look.");
    module.def("glance_at", &glance_at, "rows"_a.noconvert(), "origin"_a, "plane"_a, "levels"_a, "evidence"_a,
               "limits"_a,
               "The ground's plane and the sample's radius, if a scan from the origin with z up raises no doubt.");
    module.def("fit_cells", &fit_cells, "rows"_a.noconvert(), "options"_a,
               "The plane by PSGM from a level start, less its bias. None if the points are too few, or it too steep.");
    module.def("refit_plane", &refit_plane, "rows"_a.noconvert(), "plane"_a, "scales"_a,
               "The plane after a reweighted step for each scale, with weights rows[3] / (1 + (r / scale)^2)^2.");
    module.def("score_plane", &score_plane, "rows"_a.noconvert(), "plane"_a, "options"_a,
               "The fields of `Level` after its plane.");
    module.def("find_runs", &find_runs, "rows"_a.noconvert(), "plane"_a, "viewpoint"_a, "options"_a,
               "A bit for each of 64 sectors in which the plane runs unbroken from the nearest point.");
    module.def("weigh_plane", &weigh_plane, "rows"_a.noconvert(), "plane"_a, "viewpoint"_a, "options"_a,
               "The fields of `Evidence`.");
    module.def("find_directions", &find_directions, "rows"_a.noconvert(), "band"_a, "options"_a,
               "The normals, either way round, of the planes that have most points within `band`.");
}

}  // namespace roadplane
