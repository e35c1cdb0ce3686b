// Bindings of the loops for the road.
#include "arrays.hpp"
#include "road/answers.hpp"
#include "road/network.hpp"

namespace roadplane {

// nanobind knows a class by its C++ name, and each instruction set's module has its own layout of weights.
namespace ROADPLANE_MODULE {
struct RoadNetwork : Network {
    using Network::Network;
};
}  // namespace ROADPLANE_MODULE

namespace {

using ROADPLANE_MODULE::RoadNetwork;

using Inputs = nb::ndarray<const std::int8_t, nb::shape<WINDOW, WINDOW, CHANNELS>, nb::c_contig, nb::device::cpu>;
using Answers = nb::ndarray<const std::uint8_t, nb::shape<SQUARES, SQUARES, HALF_CELLS>, nb::c_contig, nb::device::cpu>;
using Layer = std::tuple<Array<const std::int8_t, 4>, Values, Values>;

constexpr size_t MOST_CHANNELS = 512;

auto road_inputs(Places places, Values heights, Labels labels, Values intensities, Field surface, Field tops,
                 GridShape shape, std::array<float, CHANNELS> scales) {
    const Grid grid(shape);
    const size_t count = places.size();
    require(square_side(surface, tops) == grid.side && grid.side % 2 == 0, "the fields must be the grid's even size");
    require(heights.size() == count && labels.size() == count && intensities.size() == count,
            "each point needs all its values");
    auto inputs = allocate<std::int8_t>(WINDOW, WINDOW, CHANNELS);
    GroundCells cells;
    {
        nb::gil_scoped_release released;
        gather_ground({{places.data(), count, grid.side}, heights.data(), labels.data(), intensities.data()},
                      surface.data(), cells);
        write_inputs(cells, grid, surface.data(), tops.data(), scales, inputs.data());
    }
    auto rows = allocate<float>(4, cells.count);
    auto half_cells = allocate<std::int32_t>(cells.count);
    list_cells(cells, grid, rows.data(), half_cells.data());
    return std::tuple(inputs, rows, half_cells);
}

void build(RoadNetwork* network, const std::vector<Layer>& given) {
    std::vector<Convolution> layers;
    for (const auto& [weights, gains, biases] : given) {
        const size_t outputs = weights.shape(0), size = weights.shape(1), inputs = weights.shape(3);
        require(size >= 1 && size <= 4 && weights.shape(2) == size, "a layer must be square, with a side of 1 to 4");
        require(outputs > 0 && outputs % GROUP == 0 && inputs % 4 == 0 && greater(inputs, outputs) <= MOST_CHANNELS,
                "a layer must have a multiple of 16 channels, up to 512");
        require(gains.size() == outputs && biases.size() == outputs, "each channel needs a gain and a bias");
        for (size_t i = 0; i < outputs; ++i)
            require(std::isfinite(gains.data()[i]) && std::isfinite(biases.data()[i]),
                    "a gain or a bias is not finite");
        layers.emplace_back(int(outputs), int(size), int(inputs), weights.data(), gains.data(), biases.data());
    }
    new (network) RoadNetwork(std::move(layers));
}

Output<std::uint8_t> run(const RoadNetwork& network, Inputs inputs) {
    auto answers = allocate<std::uint8_t>(SQUARES, SQUARES, HALF_CELLS);
    nb::gil_scoped_release released;
    network.run(inputs.data(), answers.data());
    return answers;
}

auto road_scores(Places places, Labels labels, size_t side, Answers answers) {
    require(labels.size() == places.size() && side <= Grid::MOST_SIDE, "each point needs a label, on a grid");
    auto split = allocate<std::uint8_t>(places.size());
    auto scores = allocate<float>(places.size());
    {
        nb::gil_scoped_release released;
        score_points({places.data(), places.size(), side}, labels.data(), answers.data(), split.data(), scores.data());
    }
    return std::pair(split, scores);
}

auto road_cells(Array<const float, 2> rows, Array<const std::int32_t, 1> half_cells, Answers answers, float reach,
                float band, float slope) {
    const size_t count = half_cells.size();
    require(rows.shape(0) == 4 && rows.shape(1) == count, "rows must be (4, k), for k half cells");
    auto kept = allocate<float>(4, count);
    return std::pair(
        kept, keep_road(count, rows.data(), half_cells.data(), answers.data(), {reach, band, slope}, kept.data()));
}

}  // namespace

void bind_road(nb::module_& module) {
    module.def("road_inputs", &road_inputs, "places"_a.noconvert(), "heights"_a.noconvert(), "labels"_a.noconvert(),
               "intensities"_a, "surface"_a.noconvert(), "tops"_a.noconvert(), "grid"_a, "scales"_a,
               "The network's inputs, from the points of label 1; their cells' x, y, height and count of points\n"
               "as (4, k); and where an answer for each of those cells will be.");
    nb::class_<RoadNetwork>(module, "RoadNetwork",
                            "A U-Net in 8-bit integers. It never changes, so threads may share it.")
        .def("__init__", &build, "layers"_a.noconvert(),
             "From each layer's weights (outputs, size, size, inputs), gains and biases.")
        .def("run", &run, "inputs"_a.noconvert(), "For each square of 4 by 4 half cells, 8 * their log odds + 64.");
    module.def("road_scores", &road_scores, "places"_a.noconvert(), "labels"_a.noconvert(), "side"_a,
               "answers"_a.noconvert(), "The labels, with 2 for ground that is not road; and each point's score.");
    module.def("road_cells", &road_cells, "rows"_a.noconvert(), "half_cells"_a.noconvert(), "answers"_a.noconvert(),
               "reach"_a, "band"_a, "slope"_a,
               "The rows with a count of 0 unless a cell is road, within `reach`, and nearer to height 0 than\n"
               "`band` plus `slope` times its range; and how many are.");
}

}  // namespace roadplane
