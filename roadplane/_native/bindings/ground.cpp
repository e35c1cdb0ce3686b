// Bindings of the steps from a scan's points to its surface and labels.
#include "arrays.hpp"
#include "ground/binning.hpp"
#include "ground/means.hpp"
#include "ground/steps.hpp"

namespace roadplane {

// nanobind knows a class by its C++ name, and each instruction set's module needs its own.
namespace ROADPLANE_MODULE {

struct ScanCells {
    Grid grid;
    Output<std::uint32_t> places;
    Output<float> heights, lowest, tops, levels, bare;
    std::optional<Spans> spans;

    Output<float> field() const { return allocate<float>(grid.side, grid.side); }

    // For a step that is also given these.
    template <typename... Parts>
    Cells with(const Parts&... parts) const {
        require(((parts.side == grid.side) && ...), "a step's arguments must be of one grid");
        return {grid, lowest.data(), tops.data(), *spans, levels.data(), bare.data()};
    }
};

struct CellSurface {
    size_t side;
    Output<float> heights;
    size_t least_beyond;  // as `smooth` takes it
};

template <typename Found>
struct OnGrid {
    size_t side;
    Found found;
};

}  // namespace ROADPLANE_MODULE

namespace {

using namespace ROADPLANE_MODULE;
using GivenScale = std::tuple<size_t, float, float>;

Scale scale_of(const GivenScale& given) {
    return {std::get<0>(given), std::get<1>(given), std::get<2>(given)};
}

template <typename T>
ScanCells bin_points(Points<T> points, std::array<double, 3> centre, Axes axes, std::optional<float> reach,
                     GridShape shape, const Options& options) {
    const Grid grid(shape);
    const auto field = [&] { return allocate<float>(grid.side, grid.side); };
    const size_t count = points.shape(0);
    ScanCells cells{grid, allocate<std::uint32_t>(count), allocate<float>(count), field(), field(), field(), field(),
                    {}};
    nb::gil_scoped_release released;
    bin(cloud_of(points), {centre, axes, reach}, grid, options["headroom"], cells.places.data(), cells.heights.data(),
        cells.lowest.data(), cells.tops.data());
    cells.spans.emplace(grid.side, cells.lowest.data());
    level_cells(cells.with(), options);
    return cells;
}

CellSurface hills(const ScanCells& cells, float eye, const Options& options) {
    // Finer steps than this reach little further than the spans' margin.
    constexpr size_t WIDE = 4;
    CellSurface surface{cells.grid.side, cells.field(), WIDE};
    nb::gil_scoped_release released;
    trace_hills(cells.with(), eye, options, surface.heights.data());
    return surface;
}

CellSurface copy_of(const ScanCells& cells, const CellSurface& surface) {
    CellSurface copy{cells.grid.side, cells.field(), NOWHERE_BEYOND};
    cells.with(surface).spans.for_each_vector(
        [from = surface.heights.data(), to = copy.heights.data()](size_t at) { store(to + at, load(from + at)); });
    return copy;
}

auto label_points(const ScanCells& cells, CellSurface& surface, const OnGrid<Pooled<Obstacle>>& obstacles,
                  const Options& options) {
    const size_t count = cells.places.size(), side = cells.grid.side;
    auto labels = allocate<std::uint8_t>(count);
    auto seen = allocate<bool>(side, side);
    {
        nb::gil_scoped_release released;
        label(cells.with(surface, obstacles), {cells.places.data(), count, side}, obstacles.found, options,
              {surface.heights.data(), reinterpret_cast<std::uint8_t*>(seen.data()), cells.heights.data(),
               labels.data()});
    }
    return std::tuple(surface.heights, seen, cells.places, labels, cells.heights, cells.tops);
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

auto ground_means(Places places, Labels labels, Values scores, Values heights, size_t side) {
    const size_t count = places.size();
    require(labels.size() == count && scores.size() == count && heights.size() == count,
            "each point needs a label, a score and a height");
    require(side > 0 && side <= Grid::MOST_SIDE, "a grid has 1 to 512 cells a side");
    const auto field = [=] { return allocate<float>(side, side); };
    auto seen = field(), mean_scores = field(), mean_heights = field();
    {
        nb::gil_scoped_release released;
        average_ground({{places.data(), count, side}, labels.data(), scores.data()}, heights.data(), seen.data(),
                       mean_scores.data(), mean_heights.data());
    }
    return std::tuple(seen, mean_scores, mean_heights);
}

template <typename T>
void bind_binning(nb::module_& module) {
    module.def(
        "bin_points", &bin_points<T>, "points"_a.noconvert(), "centre"_a, "axes"_a, "reach"_a.none(), "grid"_a,
        "options"_a,
        "Place each point at axes @ (p - centre) on the grid. Those beyond `reach` of the origin are invalid.\n\n"
        "A `reach` of None says that every point is valid, which spares checking them.");
}

}  // namespace

void bind_ground(nb::module_& module) {
    const nb::call_guard<nb::gil_scoped_release> released;
    nb::class_<CellSurface>(module, "CellSurface", "A height over the plane for each cell.");
    nb::class_<OnGrid<Patches>>(module, "Patches");
    nb::class_<OnGrid<Pooled<Obstacle>>>(module, "Obstacles");
    nb::class_<ScanCells>(module, "ScanCells", "A scan in cells. The steps change it, so it is for one thread.")
        .def(
            "binned",
            [](const ScanCells& cells) { return std::tuple(cells.places, cells.heights, cells.lowest, cells.tops); },
            "Each point's place and height, and each cell's lowest height and top (infinite where empty).")
        .def("trace_hills", &hills, "eye"_a, "options"_a, "A first surface, for a sensor `eye` over the plane.")
        .def("copy_of", &copy_of, "surface"_a, "A copy that is known only in and beside the cells that hold points.")
        .def(
            "smooth",
            [](const ScanCells& cells, CellSurface& surface, const std::vector<GivenScale>& scales) {
                for (const GivenScale& scale : scales)
                    smooth(cells.with(surface).weighted(), scale_of(scale), surface.least_beyond,
                           surface.heights.data());
            },
            "surface"_a, "scales"_a, released, "Move the surface towards the bare cells, as `smooth_field` does.")
        .def(
            "climb_slopes",
            [](const ScanCells& cells, const CellSurface& surface, float eye, const Options& options) {
                climb_slopes(cells.with(surface), surface.heights.data(), eye, options);
            },
            "surface"_a, "eye"_a, "options"_a, released,
            "Keep as bare the flat cells that gentle steps join to the surface.")
        .def(
            "outline_patches",
            [](const ScanCells& cells, const CellSurface& surface, const CellSurface& stiff, const Options& options) {
                return OnGrid<Patches>{surface.side, outline_patches(cells.with(surface, stiff), surface.heights.data(),
                                                                     stiff.heights.data(), options)};
            },
            "surface"_a, "stiff"_a, "options"_a, released,
            "The short patches that stand over the stiff surface or sink under it.")
        .def(
            "smooth_without",
            [](const ScanCells& cells, const OnGrid<Patches>& patches, CellSurface& stiff, GivenScale scale) {
                smooth_without(cells.with(patches, stiff), patches.found.members, scale_of(scale),
                               stiff.heights.data());
            },
            "patches"_a, "stiff"_a, "scale"_a, released)
        .def(
            "find_obstacles",
            [](const ScanCells& cells, const OnGrid<Patches>& patches, CellSurface& surface, const CellSurface& stiff,
               GivenScale surroundings, const Options& options) {
                return OnGrid<Pooled<Obstacle>>{
                    surface.side,
                    find_obstacles(cells.with(patches, surface, stiff), patches.found, surface.heights.data(),
                                   stiff.heights.data(), scale_of(surroundings), options)};
            },
            "patches"_a, "surface"_a, "stiff"_a, "surroundings"_a, "options"_a, released,
            "The patches' cells that stand out beyond the roughness about them. No smoothing may follow.")
        .def("label", &label_points, "surface"_a, "obstacles"_a, "options"_a,
             "Each cell's surface and whether it holds ground; each point's place, label and height;\n"
             "and each cell's top. It is the last step.");
    bind_binning<float>(module), bind_binning<double>(module);
    module.def("ground_means", &ground_means, "places"_a.noconvert(), "labels"_a.noconvert(), "scores"_a.noconvert(),
               "heights"_a.noconvert(), "side"_a,
               "For each cell: 1 if it holds ground, and that ground's mean score and mean height; or else 0.");
    module.def("smooth_field", &smooth_field, "levels"_a.noconvert(), "weights"_a.noconvert(), "prior"_a.noconvert(),
               "block"_a, "reach"_a, "inertia"_a,
               "The prior plus the local mean of the levels' residuals from it, over blocks of cells.\n\n"
               "The weights are multiplied by Tukey's, which fall to zero at `reach` above the prior and twice\n"
               "that below. `inertia` is the weight of a residual of zero in each block.");
}

}  // namespace roadplane
