// Bindings of the loops that find a scan's frame and plane from a sample.
#include "arrays.hpp"
#include "frame/drawing.hpp"
#include "frame/evidence.hpp"
#include "frame/plane.hpp"

namespace roadplane {
namespace {

using Rows = Array<const float, 2>;
using Column = nb::ndarray<const float, nb::ndim<1>, nb::device::cpu>;

Sample sample_of(const Rows& rows, size_t count = 3) {
    require(rows.shape(0) == count, "a sample has the wrong number of rows");
    return {rows.data(), rows.shape(1)};
}

template <typename T>
auto draw_sample(Points<T> points, size_t wanted, float reach, double softness, double scale, float shell,
                 float horizon, std::optional<Column> column) {
    require(!column || column->size() == points.shape(0), "each point needs a value");
    const auto copy = column ? std::optional(allocate<float>(column->size())) : std::nullopt;
    const Carried carried = column ? Carried{column->data(), column->stride(0), copy->data()} : Carried{};
    Drawn<T> drawn;
    std::array<double, 3> centre;
    {
        nb::gil_scoped_release released;
        drawn = draw(cloud_of(points), wanted, reach, horizon, carried);
        centre = geometric_median(drawn.points, softness);
    }
    const size_t count = drawn.points.size();
    auto rows = allocate<float>(3, count);
    float* out = rows.data();
    for (size_t k = 0; k < 3; ++k)
        for (size_t i = 0; i < count; ++i) *out++ = float((drawn.points[i][k] - centre[k]) * scale);
    const std::array<double, 3> origin = {-centre[0] * scale, -centre[1] * scale, -centre[2] * scale};
    const Vector near_origin = {float(origin[0]), float(origin[1]), float(origin[2])};
    const size_t on_shell = count_on_shell({rows.data(), count}, near_origin, shell);
    return std::tuple(rows, centre, origin, drawn.spread, drawn.valid, on_shell, copy);
}

// A loop whose first argument is a sample, as a function of its rows.
template <typename Result, typename... Others>
auto on_rows(Result (*loop)(const Sample&, Others...)) {
    return [loop](Rows rows, Others... others) {
        const Sample points = sample_of(rows);
        nb::gil_scoped_release released;
        return loop(points, others...);
    };
}

Output<float> find_underfoot(Rows rows, Vector viewpoint, Axes axes, float ceiling, bool alone) {
    const Sample points = sample_of(rows);
    Pooled<Vector> found;
    {
        nb::gil_scoped_release released;
        found = underfoot({points, viewpoint, axes}, ceiling, alone);
    }
    auto flat = allocate<float>(3, found.size());
    for (size_t k = 0; k < 3; ++k)
        for (size_t i = 0; i < found.size(); ++i) flat.data()[k * found.size() + i] = found[i][k];
    return flat;
}

auto lift_cells(Rows rows, float share) {
    const Sample points = sample_of(rows);
    require(points.count > 0, "there are no cells");
    auto weighted = allocate<float>(4, points.count), lifted = allocate<float>(4, points.count);
    float* weights = std::copy_n(rows.data(), 3 * points.count, weighted.data());
    const auto [scale, middle] = lift(points, share, weights, lifted.data());
    return std::tuple(weighted, lifted, scale, middle);
}

Plane refit_plane(Rows rows, Plane plane, std::vector<float> scales) {
    const Sample points = sample_of(rows, 4);
    nb::gil_scoped_release released;
    return refit(points, points.z + points.count, plane, scales);
}

std::vector<float> weigh_plane(Rows rows, Vector foot, Axes axes, float zoom, float eye, const Layering& layering) {
    const Sample points = sample_of(rows);
    require(points.count > 0 && layering.tops.size() < 15 && !layering.patterns.empty(), "nothing to count");
    for (Vector& axis : axes)
        for (float& value : axis) value *= zoom;
    nb::gil_scoped_release released;
    return weigh({points, foot, axes}, eye, layering);
}

}  // namespace

namespace ROADPLANE_MODULE {
// A small network. From a cold cache, NumPy takes about as long over it as the rest of the frame does.
struct Dense {
    // Of the inputs that have one. Each of those becomes value / (|value| + scale).
    std::vector<float> scales;
    // Each has a row for each input and then a row of biases, with a column for each output.
    std::vector<std::vector<float>> layers;

    // Negative values are set to 0 between layers.
    std::vector<float> run(std::vector<float> values) const {
        for (size_t i = 0; i < lesser(scales.size(), values.size()); ++i) values[i] /= std::abs(values[i]) + scales[i];
        for (const std::vector<float>& layer : layers) {
            require(layer.size() % (values.size() + 1) == 0, "a layer does not fit its inputs");
            const size_t width = layer.size() / (values.size() + 1);
            std::vector<float> sums(layer.end() - std::ptrdiff_t(width), layer.end());
            for (size_t i = 0; i < values.size(); ++i) {
                const float value = values[i];
                if (value <= 0 && &layer != layers.data()) continue;
                for (size_t k = 0; k < width; ++k) sums[k] += value * layer[i * width + k];
            }
            values = std::move(sums);
        }
        return values;
    }
};
}  // namespace ROADPLANE_MODULE

void bind_frame(nb::module_& module) {
    module.attr("FARTHEST") = FARTHEST;
    const char* drawing =
        "About `wanted` valid points nearer than `reach` to the origin, whatever the order of the rows.\n\n"
        "Returns (points - centre) * scale as (3, n); their centre, a median that is a mean within `softness`;\n"
        "the origin in their frame; the second moments of all such points, with weights that fade out at `horizon`,\n"
        "and their count; how many drawn are as far as any, to within the share `shell`; and a copy of "
        "`column`.";
    module.def("draw_sample", &draw_sample<float>, "points"_a.noconvert(), "wanted"_a, "reach"_a, "softness"_a,
               "scale"_a, "shell"_a, "horizon"_a, "column"_a.noconvert() = nb::none(), drawing);
    module.def("draw_sample", &draw_sample<double>, "points"_a.noconvert(), "wanted"_a, "reach"_a, "softness"_a,
               "scale"_a, "shell"_a, "horizon"_a, "column"_a.noconvert() = nb::none(), drawing);
    module.def("radii_about", on_rows(radii), "rows"_a.noconvert(), "place"_a, "shares"_a,
               "The distances from a place within which these shares of the points lie, to about a fiftieth.");
    module.def("thinning_about", on_rows(thinning), "rows"_a.noconvert(), "places"_a, "probes"_a, "neighbours"_a,
               "The mean and the deviation of log2(gap to the nearest neighbour); and then, for each place, its\n"
               "correlation with log(distance from the place).");
    module.def("area_on_plane", on_rows(share_of_area), "rows"_a.noconvert(), "count"_a, "plane"_a, "band"_a, "voxel"_a,
               "The share of the first `count` points' voxels that lie within `band` of the plane.");
    module.def("find_underfoot", &find_underfoot, "rows"_a.noconvert(), "viewpoint"_a, "axes"_a, "ceiling"_a, "alone"_a,
               "The lowest point of each flat log-polar cell under `ceiling`, along the axes from the viewpoint.");
    module.def("lift_cells", &lift_cells, "rows"_a.noconvert(), "share"_a,
               "The rows with their weights by range; the same lifted for DPCP; and the lifting's scale and height.");
    module.def("refit_plane", &refit_plane, "rows"_a.noconvert(), "plane"_a, "scales"_a,
               "The plane after a reweighted step for each scale, with weights rows[3] / (1 + (r / scale)^2)^2.");
    module.def("score_plane", on_rows(score), "rows"_a.noconvert(), "plane"_a, "share"_a, "step"_a,
               "How closely the near cells fit, from 0 to 1, and the shares that are a step under and over.");
#if defined(ROADPLANE_PORTABLE)
    nb::class_<Layering>(module, "Layering")
        .def(nb::init<std::vector<std::pair<float, float>>, std::vector<Pattern>, std::uint16_t, float>(), "tops"_a,
             "patterns"_a, "things"_a, "body"_a);
#endif
    module.def("weigh_plane", &weigh_plane, "rows"_a.noconvert(), "foot"_a, "axes"_a, "zoom"_a, "eye"_a, "layering"_a,
               "Counts of how the points, `zoom` times as large, lie about the plane of the first two axes.");
    module.def("find_directions", on_rows(facing_directions), "rows"_a.noconvert(), "band"_a, "most"_a,
               "The normals, either way round, of the planes that have most points within `band`.");
    using ROADPLANE_MODULE::Dense;
    nb::class_<Dense>(module, "Dense")
        .def(nb::init<std::vector<float>, std::vector<std::vector<float>>>(), "scales"_a, "layers"_a)
        .def("run", &Dense::run, "values"_a);
}

}  // namespace roadplane
