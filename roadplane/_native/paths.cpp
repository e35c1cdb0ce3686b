// The cost of reaching each cell from one of them, in a single sweep.
#include "arrays.hpp"
#include "scan/grid.hpp"

namespace roadplane {
namespace {

// Fills the rows outwards from the start's, and each row outwards from the start's column.
// from_behind(total, behind, cost, rows out) fills a row from the one behind it, in vector code; then
// extend(total, cost, column, the total beside it) takes each step along the row.
template <typename FromBehind, typename Extend>
Output<float> sweep_outwards(const Field& costs, size_t start, FromBehind from_behind, Extend extend) {
    require(start < costs.size(), "the start must be a cell of the field");
    const std::int64_t side = square_side(costs), row = start / side, column = start % side;
    auto totals = allocate<float>(side, side);
    nb::gil_scoped_release released;
    const auto along_row = [&](std::int64_t at, auto step) {
        float* total = totals.data() + at * side;
        const float* cost = costs.data() + at * side;
        const std::int64_t left = column, right = side - 1 - column;
        float leftwards = total[column], rightwards = leftwards;
        const std::int64_t both = lesser(left, right);
        for (std::int64_t out = 1; out <= both; ++out) {
            total[column - out] = leftwards = step(total, cost, column - out, leftwards);
            total[column + out] = rightwards = step(total, cost, column + out, rightwards);
        }
        for (std::int64_t out = both + 1; out <= greater(left, right); ++out) {
            if (out <= left) total[column - out] = leftwards = step(total, cost, column - out, leftwards);
            if (out <= right) total[column + out] = rightwards = step(total, cost, column + out, rightwards);
        }
    };
    totals.data()[start] = 0;
    along_row(row, [](const float*, const float* cost, std::int64_t i, float beside) { return beside + cost[i]; });
    for (const std::int64_t sign : {-1, 1})
        for (std::int64_t at = row + sign; at >= 0 && at < side; at += sign) {
            float* total = totals.data() + at * side;
            from_behind(total, total - sign * side, costs.data() + at * side, float(sign * (at - row)));
            along_row(at, extend);
        }
    return totals;
}

Output<float> cheapest_paths(Field costs, size_t start) {
    const size_t side = costs.shape(0);
    require(side >= 2, "the field is too small");
    constexpr float DIAGONAL = 1.4f;
    const auto from_behind = [=](float* __restrict total, const float* behind, const float* cost, float) {
        total[0] = behind[0] + cost[0], total[side - 1] = behind[side - 1] + cost[side - 1];
        for (size_t i = 1; i < side - 1; ++i)
            total[i] = lesser(behind[i] + cost[i], lesser(behind[i - 1], behind[i + 1]) + DIAGONAL * cost[i]);
    };
    return sweep_outwards(costs, start, from_behind, [](const float* total, const float* cost, auto i, float beside) {
        return lesser(total[i], beside + cost[i]);
    });
}

// A line comes partly from the cell beside and partly from the one behind, as its direction says.
Output<float> straight_paths(Field costs, size_t start) {
    const auto side = std::int32_t(costs.shape(0));
    std::vector<float> shares(side);
    float* sideways = shares.data();
    const auto from_behind = [=](float* __restrict total, const float* behind, const float* cost, float rows_out) {
        const auto column = std::int32_t(start % side);
        for (std::int32_t i = 0; i < side; ++i) {
            const float columns_out = std::abs(float(i - column));
            sideways[i] = columns_out / (columns_out + rows_out);
            total[i] = (1 - sideways[i]) * behind[i] + cost[i];
        }
    };
    return sweep_outwards(costs, start, from_behind, [=](const float* total, const float*, auto i, float beside) {
        return total[i] + sideways[i] * beside;
    });
}

}  // namespace

void bind_paths(nb::module_& module) {
    module.def("cheapest_paths", &cheapest_paths, "costs"_a.noconvert(), "start"_a,
               "The least summed cost from the start to each cell, by steps that lead away from the start.");
    module.def("straight_paths", &straight_paths, "costs"_a.noconvert(), "start"_a,
               "The summed cost along the line from the start to each cell, blurred as the line grows.");
}

}  // namespace roadplane
