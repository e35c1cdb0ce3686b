// What each cell of ground looks like, and what it costs to cross.
#include "arrays.hpp"
#include "scan/grid.hpp"

namespace roadplane {
namespace {

std::array<Output<float>, 5> describe_cells(Array<const float, 3> sums, Field surfaces, Field lowest, Field tops,
                                            size_t side, float zoom, float tall, float headroom) {
    const size_t whole = square_side(sums, surfaces, lowest, tops);
    require(sums.shape(2) == 4 && side <= whole, "sums must be (whole, whole, 4), and side at most whole");
    std::array<Output<float>, 5> fields;
    for (auto& field : fields) field = allocate<float>(side, side);
    nb::gil_scoped_release released;
    const auto describe = [=](const float* sum, const float* ground, const float* low, const float* top,
                              float* __restrict occupied, float* __restrict height, float* __restrict several,
                              float* __restrict roughness, float* __restrict obstacle) {
        for (size_t i = 0; i < side; ++i) {
            const float points = sum[4 * i], each = 1 / greater(points, 1.0f), mean = sum[4 * i + 1] * each;
            const float squares = greater(0.0f, sum[4 * i + 2] - mean * sum[4 * i + 1]), surface = ground[i];
            occupied[i] = points > 0, several[i] = points > 1;
            height[i] = surface + zoom * mean;
            roughness[i] = zoom * std::sqrt(squares / greater(points - 1, 1.0f));
            obstacle[i] = (top[i] - surface > tall) & (low[i] - surface < headroom);
        }
    };
    for (size_t row = 0, margin = (whole - side) / 2; row < side; ++row) {
        const size_t from = (row + margin) * whole + margin, to = row * side;
        describe(sums.data() + 4 * from, surfaces.data() + from, lowest.data() + from, tops.data() + from,
                 fields[0].data() + to, fields[1].data() + to, fields[2].data() + to, fields[3].data() + to,
                 fields[4].data() + to);
    }
    return fields;
}

Output<float> find_edges(Field occupied, Field heights, Field trends, Field roughness, float most) {
    const size_t side = square_side(occupied, heights, trends, roughness), count = side * side;
    require(side >= 3, "the fields are too small");
    auto edges = allocate<float>(side, side);
    nb::gil_scoped_release released;
    const float *taken = occupied.data(), *own = heights.data(), *trend = trends.data();
    const float* rough = roughness.data();
    float* edge = edges.data();
    std::vector<float> rows(3 * side);
    const auto relief_of = [&](size_t row) { return rows.data() + row % 3 * side; };
    std::fill_n(edge, side, 0.0f), std::fill_n(edge + count - side, side, 0.0f);
    for (size_t row = 0; row < side; ++row) {
        float* __restrict next = relief_of(row);
        for (size_t i = 0, at = row * side; i < side; ++i, ++at) next[i] = taken[at] * (own[at] - trend[at]);
        if (row < 2) continue;
        const float *before = relief_of(row - 2), *relief = relief_of(row - 1), *spread = rough + (row - 1) * side;
        float* __restrict out = edge + (row - 1) * side;
        out[0] = out[side - 1] = 0;
        for (size_t i = 1; i < side - 1; ++i) {
            const float across = relief[i + 1] - relief[i - 1], down = next[i] - before[i];
            out[i] = lesser(most, (std::sqrt(across * across + down * down) + spread[i]) / 2);
        }
    }
    return edges;
}

Output<float> price_cells(Field cues, float free, float price, Field others, float other_price, float toll) {
    const size_t side = square_side(cues, others);
    auto costs = allocate<float>(side, side);
    nb::gil_scoped_release released;
    const float *cue = cues.data(), *other = others.data();
    float* __restrict cost = costs.data();
    for (size_t i = 0; i < side * side; ++i)
        cost[i] = greater(cue[i] - free, 0.0f) * price + other[i] * other_price + toll;
    return costs;
}

}  // namespace

void bind_cues(nb::module_& module) {
    module.def("describe_cells", &describe_cells, "sums"_a.noconvert(), "surface"_a.noconvert(), "lowest"_a.noconvert(),
               "tops"_a.noconvert(), "side"_a, "zoom"_a, "tall"_a, "headroom"_a,
               "Five fields for the middle `side` cells each way: whether a cell has ground, its mean height,\n"
               "whether it has several points, their heights' standard deviation, and whether something\n`tall` stands "
               "there.");
    module.def("find_edges", &find_edges, "occupied"_a.noconvert(), "heights"_a.noconvert(), "trends"_a.noconvert(),
               "roughness"_a.noconvert(), "most"_a,
               "The rise across each cell beyond the trend's, plus half its roughness, up to `most`.\n"
               "Empty cells lie on the trend.");
    module.def("price_cells", &price_cells, "cues"_a.noconvert(), "free"_a, "price"_a, "others"_a.noconvert(),
               "other_price"_a, "toll"_a, "max(cue - free, 0) * price + other * other_price + toll, for each cell.");
}

}  // namespace roadplane
