// Cells of ground as the vehicle sees them. Rows are each cell's x, y, height and count of points.
#include "arrays.hpp"
#include "scan/grid.hpp"

namespace roadplane {
namespace {

using Rows = Array<const float, 2>;
using Place = std::pair<float, float>;

template <typename... Lists>
size_t cell_count(const Rows& rows, const Lists&... lists) {
    require(rows.shape(0) == 4 && ((lists.size() == rows.shape(1)) && ...), "rows must be (4, k), and lists (k,)");
    return rows.shape(1);
}

Place densest_place(Rows rows, Values roughness, float most_points, float smooth) {
    const size_t count = cell_count(rows, roughness);
    nb::gil_scoped_release released;
    const float *x = rows.data(), *y = x + count, *points = x + 3 * count, *rough = roughness.data();
    std::vector<float> weights(count);
    float* weight = weights.data();
    for (size_t i = 0; i < count; ++i) {
        const float counted = lesser(points[i], most_points);
        weight[i] = counted * counted / (rough[i] * rough[i] + smooth * smooth);
    }
    const float total = sum_in_lanes<float>(count, [=](size_t i) { return weight[i]; });
    return {sum_in_lanes<float>(count, [=](size_t i) { return weight[i] * x[i]; }) / total,
            sum_in_lanes<float>(count, [=](size_t i) { return weight[i] * y[i]; }) / total};
}

std::array<Output<float>, 3> view_from(Rows rows, Place vehicle, Values path_costs, float cheap, float near,
                                       float least_width) {
    const size_t count = cell_count(rows, path_costs);
    const std::array<Output<float>, 3> lists = {allocate<float>(count), allocate<float>(count), allocate<float>(count)};
    nb::gil_scoped_release released;
    const float *x = rows.data(), *y = x + count, *cost = path_costs.data(), x0 = vehicle.first, y0 = vehicle.second;
    float *range = lists[0].data(), *weight = lists[1].data(), *across = lists[2].data();
    for (size_t i = 0; i < count; ++i) range[i] = std::sqrt((x[i] - x0) * (x[i] - x0) + (y[i] - y0) * (y[i] - y0));
    for (size_t i = 0; i < count; ++i) {
        const float likely = cheap * cheap / (cost[i] * cost[i] + cheap * cheap);
        weight[i] = likely * likely;
    }
    float* say = across;
    for (size_t i = 0; i < count; ++i) say[i] = weight[i] * float(range[i] < near);
    const double total = sum_in_lanes<float>(count, [=](size_t i) { return say[i]; }) + 1e-9;
    const auto moment = [=](const float* u, float u0, const float* v, float v0) {
        return sum_in_lanes<float>(count, [=](size_t i) { return say[i] * (u[i] - u0) * (v[i] - v0); }) / total;
    };
    const double xx = moment(x, x0, x, x0), xy = moment(x, x0, y, y0), yy = moment(y, y0, y, y0);
    const double angle = std::atan2(2 * xy, xx - yy) / 2, least = (xx + yy - std::hypot(xx - yy, 2 * xy)) / 2;
    const double width = std::sqrt(greater(0.0, least) + least_width * least_width);
    const float sine = float(std::sin(angle) / width), cosine = float(std::cos(angle) / width);
    for (size_t i = 0; i < count; ++i) across[i] = std::abs(cosine * (y[i] - y0) - sine * (x[i] - x0));
    return lists;
}

Output<float> subtract_ring_means(Values values, Values weights, Values ranges, GridShape shape, float prior) {
    const Grid grid(shape);
    const size_t count = values.size();
    require(weights.size() == count && ranges.size() == count, "each value needs a weight and a range");
    auto excesses = allocate<float>(count);
    nb::gil_scoped_release released;
    const float *value = values.data(), *weight = weights.data(), *range = ranges.data();
    std::vector<std::int32_t> rings(count);
    for (size_t i = 0; i < count; ++i)
        rings[i] = std::int32_t(lesser(grid.middle, greater(0.0f, range[i] / (grid.cell + grid.growth * range[i]))));
    std::vector<std::array<float, 2>> sums(grid.side);
    for (size_t i = 0; i < count; ++i) sums[rings[i]][0] += weight[i] * value[i], sums[rings[i]][1] += weight[i];
    float total = 0, total_weight = 0;
    for (const auto& sum : sums) total += sum[0], total_weight += sum[1];
    const float overall = total_weight > 0 ? total / total_weight : 0;
    for (auto& sum : sums) sum[0] = (sum[0] + prior * overall) / (sum[1] + prior);
    float* __restrict excess = excesses.data();
    for (size_t i = 0; i < count; ++i) excess[i] = value[i] - sums[rings[i]][0];
    return excesses;
}

std::pair<Output<float>, size_t> keep_near_road(Rows rows, Values scores, Values ranges, float near) {
    const size_t count = cell_count(rows, scores, ranges);
    auto kept = allocate<float>(4, count);
    nb::gil_scoped_release released;
    std::copy_n(rows.data(), 4 * count, kept.data());
    float* points = kept.data() + 3 * count;
    std::uint32_t cells = 0;
    for (size_t i = 0; i < count; ++i) {
        const bool road = scores.data()[i] > 0.5f, close = ranges.data()[i] < near;
        const std::int32_t keep = road & close;
        points[i] *= float(keep), cells += keep;
    }
    return {kept, cells};
}

}  // namespace

void bind_vehicle(nb::module_& module) {
    module.def("densest_place", &densest_place, "rows"_a.noconvert(), "roughness"_a.noconvert(), "most_points"_a,
               "smooth"_a,
               "The cells' mean place, with weights min(points, most_points)^2 / (roughness^2 + smooth^2).");
    module.def("view_from", &view_from, "rows"_a.noconvert(), "vehicle"_a, "path_costs"_a.noconvert(), "cheap"_a,
               "near"_a, "least_width"_a,
               "Each cell's range; its weight 1 / (1 + (cost / cheap)^2)^2; and its distance from the line through\n"
               "the vehicle that best fits the weighted `near` cells, over their spread about that line.");
    module.def("subtract_ring_means", &subtract_ring_means, "values"_a.noconvert(), "weights"_a.noconvert(),
               "ranges"_a.noconvert(), "grid"_a, "prior"_a,
               "Each value less the weighted mean of its ring, which is one cell deep and counts the overall mean\n"
               "with the weight `prior`.");
    module.def("keep_near_road", &keep_near_road, "rows"_a.noconvert(), "scores"_a.noconvert(), "ranges"_a.noconvert(),
               "near"_a, "The rows with a count of 0 unless a cell is `near` and scores over 0.5, and how many do.");
}

}  // namespace roadplane
