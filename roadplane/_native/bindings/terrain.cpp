// Bindings of the loops for a map's terrain. Cells and vertices are rows of doubles, in metres.
#include "arrays.hpp"
#include "terrain/clusters.hpp"
#include "terrain/surface.hpp"

// Flags are NumPy's bools.
template <>
struct nanobind::detail::type_caster<roadplane::terrain::Flags> {
    NB_TYPE_CASTER(roadplane::terrain::Flags, const_name("numpy.typing.NDArray[numpy.bool_]"))

    bool from_python(handle from, uint32_t, cleanup_list*) noexcept {
        roadplane::Array<const bool, 1> given;
        if (!try_cast(from, given, false)) return false;
        value.assign(given.data(), given.data() + given.size());
        return true;
    }

    static handle from_cpp(const Value& flags, rv_policy, cleanup_list*) {
        auto array = roadplane::allocate<bool>(flags.size());
        std::copy(flags.begin(), flags.end(), array.data());
        return array.cast().release();
    }
};

namespace roadplane::terrain {
namespace {

template <typename Record, typename Value = const double>
using Table = nb::ndarray<Value, nb::shape<-1, sizeof(Record) / sizeof(double)>, nb::c_contig, nb::device::cpu>;

template <typename Record, typename Value>
auto records_of(const Table<Record, Value>& table) {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Value>, const Record, Record>*>(table.data());
}

// Of the first three columns of one tile's rows.
Tin network_of(const double* row, size_t count, size_t columns) {
    require(count < 1 << 27 && columns >= 3, "a tile must have fewer rows, of x, y and z");
    std::vector<Point> points(count);
    for (Point& p : points) {
        p = {row[0], row[1], row[2]}, row += columns;
        require(is_placed(p) && greater(std::abs(p.x - points[0].x), std::abs(p.y - points[0].y)) < WIDEST / 2,
                "a tile must be finite, and under 2 km wide");
    }
    return Tin(std::move(points));
}

template <typename... Sizes>
void require_one_each(const Tin& tin, Sizes... sizes) {
    require(((sizes == tin.points.size()) && ...), "there must be one value for each of the network's points");
}

// Gives a row in metres, and an invalid one as NaN.
template <typename T>
auto reader(const Points<T>& points, double metres) {
    require(points.shape(0) <= std::numeric_limits<std::uint32_t>::max(), "there must be fewer than 2^32 points");
    return [view = points.view(), metres](size_t i) {
        const T x = view(i, 0), y = view(i, 1), z = view(i, 2);
        return Point{is_valid(float(x), float(y), float(z)) ? x * metres : std::nan(""), y * metres, z * metres};
    };
}

template <typename T>
Output<double> terrain_cells(Points<T> points, double metres, std::optional<Labels> barred) {
    require(!barred || barred->size() == points.shape(0), "each point needs a flag");
    const std::uint8_t* flags = barred ? barred->data() : nullptr;
    const auto read = reader(points, metres);
    std::vector<Cell> cells;
    {
        nb::gil_scoped_release released;
        for_each_cell(points.shape(0), read,
                      [&](Row* first, Row* last) { cells.push_back(summarise(first, last, flags)); });
    }
    return to_table(cells);
}

// The surface between the vertices.
Tin network_through(const Table<Vertex>& vertices) {
    Tin tin = network_of(vertices.data(), vertices.shape(0), vertices.shape(1));
    tin.insert(flagged(Flags(vertices.shape(0), true)));
    return tin;
}

template <typename T>
std::pair<Output<std::uint8_t>, Output<float>> terrain_labels(Points<T> points, double metres, Table<Vertex> vertices) {
    const auto read = reader(points, metres);
    const size_t count = points.shape(0);
    auto labels = allocate<std::uint8_t>(count);
    auto heights = allocate<float>(count);
    nb::gil_scoped_release released;
    std::fill_n(labels.data(), count, 255), std::fill_n(heights.data(), count, std::nanf(""));
    const Tin tin = network_through(vertices);
    for_each_cell(count, read, Labeller(Sampler(tin, records_of<Vertex>(vertices)), labels.data(), heights.data()));
    return {labels, heights};
}

Output<double> terrain_elevations(nb::ndarray<const double, nb::shape<-1, 2>, nb::device::cpu> places,
                                  Table<Vertex> vertices, double reach) {
    const size_t count = places.shape(0);
    require(count <= std::numeric_limits<std::uint32_t>::max(), "there must be fewer than 2^32 places");
    auto elevations = allocate<double>(count);
    nb::gil_scoped_release released;
    std::fill_n(elevations.data(), count, std::nan(""));
    const auto read = [view = places.view()](size_t i) { return Point{view(i, 0), view(i, 1), 0}; };
    const Tin tin = network_through(vertices);
    Sampler sampler(tin, records_of<Vertex>(vertices));
    for_each_cell(count, read, [&](const Row* row, const Row* last) {
        for (; row < last; ++row)
            if (const Sample sample = sampler.at(row->point); sample.gap <= reach)
                elevations.data()[row->index] = sample.z;
    });
    return elevations;
}

template <typename T>
auto terrain_clusters(Points<T> points, double metres, Array<const bool, 1> chosen, std::array<double, 3> size) {
    const auto read = reader(points, metres);
    require(chosen.size() == points.shape(0) && chosen.size() < 1u << 31,
            "each of fewer than 2^31 points needs a flag");
    require(size[0] > 1e-3 && size[1] > 1e-3 && size[2] > 1e-3, "a voxel must be over a millimetre wide");
    auto numbers = allocate<Index>(chosen.size());
    Voxels voxels({size[0], size[1], size[2]});
    {
        nb::gil_scoped_release released;
        for (size_t i = 0; i < points.shape(0); ++i)
            numbers.data()[i] = chosen.data()[i] && is_placed(read(i)) ? voxels.add(read(i)) : NONE;
        voxels.join();
    }
    return std::pair(numbers, to_table(voxels.voxels));
}

// Binds a test of each seed as a method of their network.
template <typename... Given, typename... Extras>
void bind_test(nb::class_<Tin>& network, const char* name, Flags (*test)(const Seeds&, Given...), Extras... extras) {
    const auto checked = [test](const Tin& tin, Given... given) {
        const auto size_of = [&](const auto& one) {
            if constexpr (std::is_same_v<decltype(one), const Options&>)
                return tin.points.size();
            else
                return one.size();
        };
        require_one_each(tin, size_of(given)...), (void)size_of;
        return test(tin.points, given...);
    };
    network.def(name, checked, nb::call_guard<nb::gil_scoped_release>(), extras...);
}

void describe_cells(const Tin& tin, const Flags& linked, Table<Cell> cells, Table<Vertex, double> vertices,
                    const Options& options) {
    require_one_each(tin, linked.size(), cells.shape(0), vertices.shape(0));
    nb::gil_scoped_release released;
    describe(tin, linked, records_of<Cell>(cells), records_of<Vertex>(vertices), options);
}

std::pair<Flags, Flags> judge_cells(const Tin& tin, const Flags& chosen, const Flags& is_seed, const Flags& barred,
                                    Table<Cell> cells, Table<Vertex, double> vertices, const Options& options) {
    require_one_each(tin, chosen.size(), is_seed.size(), barred.size(), cells.shape(0), vertices.shape(0));
    nb::gil_scoped_release released;
    return judge(tin, chosen, is_seed, barred, records_of<Cell>(cells), records_of<Vertex>(vertices), options);
}

template <typename T>
void bind_for(nb::module_& module) {
    module.def("terrain_clusters", &terrain_clusters<T>, "points"_a.noconvert(), "metres"_a, "chosen"_a.noconvert(),
               "size"_a,
               "Each chosen point's voxel, or -1; and for each voxel, x, y and z of a point in it, its count of\n"
               "points, and its cluster: the least number among the voxels that a chain of neighbours joins to it.");
    module.def("terrain_cells", &terrain_cells<T>, "points"_a.noconvert(), "metres"_a,
               "barred"_a.noconvert() = nb::none(),
               "For each occupied half-metre cell: x, y and z of a point in its lowest layer, and two columns\n"
               "that hold the rest of `Cell`.");
    module.def("terrain_labels", &terrain_labels<T>, "points"_a.noconvert(), "metres"_a, "vertices"_a.noconvert(),
               "Each point's label (1 ground, 0 not, 255 invalid), and its height over the vertices' surface.");
}

}  // namespace

void bind(nb::module_& module) {
    bind_for<float>(module);
    bind_for<double>(module);
    nb::class_<Graph>(module, "Graph", "Each point's neighbours.");
    nb::class_<Tin> network(module, "Network", "A tile's points, and Delaunay's triangles between those inserted.");
    network
        .def(
            "__init__",
            [](Tin* tin, Array<const double, 2> rows) {
                new (tin) Tin(network_of(rows.data(), rows.shape(0), rows.shape(1)));
            },
            "rows"_a.noconvert())
        .def(
            "insert",
            [](Tin& tin, const Flags& chosen) { require_one_each(tin, chosen.size()), tin.insert(flagged(chosen)); },
            "chosen"_a, nb::call_guard<nb::gil_scoped_release>())
        .def("graph", &Tin::graph, nb::call_guard<nb::gil_scoped_release>())
        .def("describe", &describe_cells, "linked"_a, "cells"_a.noconvert(), "vertices"_a.noconvert(), "options"_a,
             "Write the slopes, band and roughness of the inserted cells into their rows of `vertices`.")
        .def("judge", &judge_cells, "chosen"_a, "is_seed"_a, "barred"_a, "cells"_a.noconvert(),
             "vertices"_a.noconvert(), "options"_a,
             "Which of the chosen cells lie on the surface, and which far above. It writes their `vertices`.");
    bind_test(network, "strays", find_strays, "options"_a, "Seeds far under nearly everything about them.");
    bind_test(network, "pits", find_pits, "of_all"_a, "options"_a,
              "Small patches that lie under an even surface, however many others do so.");
    bind_test(network, "survive_opening", survive_opening, "strays"_a, "options"_a,
              "Seeds that opening with ever wider windows never lowers abruptly.");
    bind_test(network, "perched", find_perched, "strays"_a, "options"_a,
              "Seeds between two walls that both lead down: narrow bridges, and roofs that meet a hillside.");
    bind_test(network, "roofs", find_roofs, "of_all"_a, "of_ground"_a, "ground"_a, "covered"_a, "options"_a,
              "Stretches of `ground` that walls raise above the rest.");
    bind_test(network, "spikes", find_spikes, "of_ground"_a, "ground"_a, "options"_a,
              "Seeds of `ground` that stand out of it.");
    bind_test(network, "grown", grow, "of_all"_a, "ground"_a, "barred"_a, "options"_a,
              "`ground`, and the seeds that continue its slopes, up to a terrace's brink or a ridge's crest.");
    bind_test(network, "mounds", find_mounds, "of_all"_a, "ground"_a, "barred"_a, "options"_a,
              "Sparse patches off the `ground` that have no wall and no steep side, as a dyke has none.");
    bind_test(network, "hanging", find_hanging, "ground"_a, "upright"_a, "options"_a,
              "Upright seeds of `ground` that are above the open ground beside them.");
    bind_test(network, "low_things", find_low_things, "ground"_a, "options"_a,
              "Seeds of `ground` on low things, or in holes, amid dense and smooth ground.");
    module.def("terrain_elevations", &terrain_elevations, "places"_a.noconvert(), "vertices"_a.noconvert(), "reach"_a,
               "The z of the vertices' surface at each x and y; NaN farther than `reach` from them.");
}

}  // namespace roadplane::terrain
