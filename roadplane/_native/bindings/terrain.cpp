// Bindings of the loops for a map's terrain. Cells and vertices are rows of doubles, in metres.
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "arrays.hpp"
#include "terrain/surface.hpp"

namespace roadplane {
namespace {

using namespace terrain;

using Named = std::map<std::string, double>;

template <typename Record>
using Table = nb::ndarray<const double, nb::shape<-1, sizeof(Record) / sizeof(double)>, nb::c_contig, nb::device::cpu>;

// The rows of one tile, which a network can hold.
template <typename Record>
std::vector<Record> from_table(Table<Record> table) {
    std::vector<Record> records(table.shape(0));
    require(records.size() < 1 << 27, "a tile must have fewer rows");
    if (!records.empty())
        std::memcpy(static_cast<void*>(records.data()), table.data(), records.size() * sizeof(Record));
    for (const Point& p : records)
        require(is_placed(p) && greater(std::abs(p.x - records[0].x), std::abs(p.y - records[0].y)) < WIDEST / 2,
                "a tile must be finite, and under 2 km wide");
    return records;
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
Output<double> terrain_cells(Points<T> points, double metres) {
    const auto read = reader(points, metres);
    std::vector<Cell> cells;
    {
        nb::gil_scoped_release released;
        for_each_cell(points.shape(0), read, [&](Row* first, Row* last) { cells.push_back(summarise(first, last)); });
    }
    return to_table(cells);
}

Options read_options(const Named& values) {
    const auto read = [&](const char* name) { return values.at(name); };
    Options options;
    options.clearance = read("clearance");
    options.stray_depth = read("stray_depth");
    options.clump_depth = read("clump_depth");
    options.object_height = read("object_height");
    options.object_slope = read("object_slope");
    options.storey = read("storey");
    options.widest_window = read("widest_window");
    options.wall_height = read("wall_height");
    options.wall_slope = read("wall_slope");
    options.widest_bridge = read("widest_bridge");
    options.spike_height = read("spike_height");
    options.growth_height = read("growth_height");
    options.growth_slope = read("growth_slope");
    options.growth_scatter = read("growth_scatter");
    options.gap_slope = read("gap_slope");
    options.gap_tilt = read("gap_tilt");
    options.band_scatters = read("band_scatters");
    options.widest_band = read("widest_band");
    require(options.widest_window >= 1 && options.widest_window <= 100, "the widest window must be 1 to 100 m");
    return options;
}

Output<double> terrain_vertices(Table<Cell> table, const Named& values) {
    const Options options = read_options(values);
    const auto cells = from_table<Cell>(table);
    std::vector<Vertex> vertices;
    {
        nb::gil_scoped_release released;
        vertices = find_ground(cells, options);
    }
    return to_table(vertices);
}

// Calls use(sampler) with the vertices' surface.
template <typename Use>
void with_surface(const std::vector<Vertex>& vertices, Use use) {
    const std::vector<Point> corners(vertices.begin(), vertices.end());
    Tin tin(corners);
    tin.insert(those(corners.size(), [](size_t) { return true; }));
    use(Sampler(tin, vertices));
}

template <typename T>
std::pair<Output<std::uint8_t>, Output<float>> terrain_labels(Points<T> points, double metres, Table<Vertex> table) {
    const auto read = reader(points, metres);
    const auto vertices = from_table<Vertex>(table);
    const size_t count = points.shape(0);
    auto labels = allocate<std::uint8_t>(count);
    auto heights = allocate<float>(count);
    nb::gil_scoped_release released;
    std::fill_n(labels.data(), count, 255), std::fill_n(heights.data(), count, std::nanf(""));
    with_surface(vertices, [&](Sampler sampler) {
        for_each_cell(count, read, Labeller(sampler, labels.data(), heights.data()));
    });
    return {labels, heights};
}

Output<double> terrain_elevations(nb::ndarray<const double, nb::shape<-1, 2>, nb::device::cpu> places,
                                  Table<Vertex> table, double reach) {
    const auto vertices = from_table<Vertex>(table);
    const size_t count = places.shape(0);
    require(count <= std::numeric_limits<std::uint32_t>::max(), "there must be fewer than 2^32 places");
    auto elevations = allocate<double>(count);
    nb::gil_scoped_release released;
    std::fill_n(elevations.data(), count, std::nan(""));
    const auto read = [view = places.view()](size_t i) { return Point{view(i, 0), view(i, 1), 0}; };
    with_surface(vertices, [&](Sampler sampler) {
        for_each_cell(count, read, [&](const Row* row, const Row* last) {
            for (; row < last; ++row)
                if (const Sample sample = sampler.at(row->point); sample.gap <= reach)
                    elevations.data()[row->index] = sample.z;
        });
    });
    return elevations;
}

template <typename T>
void bind_for(nb::module_& module) {
    module.def("terrain_cells", &terrain_cells<T>, "points"_a.noconvert(), "metres"_a,
               "For each occupied half-metre cell: x, y and z of a point in its lowest layer, and two columns\n"
               "that only `terrain_vertices` reads.");
    module.def("terrain_labels", &terrain_labels<T>, "points"_a.noconvert(), "metres"_a, "vertices"_a.noconvert(),
               "Each point's label (1 ground, 0 not, 255 invalid), and its height over the vertices' surface.");
}

}  // namespace

void bind_terrain(nb::module_& module) {
    bind_for<float>(module);
    bind_for<double>(module);
    module.def("terrain_vertices", &terrain_vertices, "cells"_a.noconvert(), "options"_a,
               "The cells that are ground: x, y, z, the slopes along x and y, the band and the roughness.");
    module.def("terrain_elevations", &terrain_elevations, "places"_a.noconvert(), "vertices"_a.noconvert(), "reach"_a,
               "The z of the vertices' surface at each x and y; NaN farther than `reach` from them.");
}

}  // namespace roadplane
