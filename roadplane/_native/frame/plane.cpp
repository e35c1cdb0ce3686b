#include "frame/plane.hpp"

#include <numeric>
#include <optional>

namespace roadplane {
namespace {

// Metres, and shares of the range. A cell is flat if its points span less than this,
constexpr float FLAT_SPAN = 0.1f, FLAT_SLOPE = 0.02f;
// leaving out those so far over its lowest, which are a ceiling or a tree.
constexpr float HEADROOM = 1.5f;
// A cell within this range, and this far over the cells beyond, is the vehicle's own roof.
constexpr float ROOF_RADIUS = 2.5f, ROOF_DROP = 0.2f;
// Ground lies on its plane to within this.
constexpr float ROUGHNESS = 0.05f, ROUGHNESS_SLOPE = 0.004f;

// By halving, since a sum vectorises and a sort does not.
float quantile(float share, const float* values, const float* weights, size_t count) {
    const float wanted = share * sum_in_lanes<float>(count, [=](size_t i) { return weights[i]; });
    float low = INFINITE, high = -INFINITE;
    for (size_t i = 0; i < count; ++i) low = lesser(low, values[i]), high = greater(high, values[i]);
    for (int step = 0; step < 24 && high - low > 0.005f; ++step) {
        const float middle = (low + high) / 2;
        const float below =
            sum_in_lanes<float>(count, [=](size_t i) { return weights[i] * float(values[i] < middle); });
        (below < wanted ? low : high) = middle;
    }
    return (low + high) / 2;
}

// Weighted least squares for the heights over `plane`, which it replaces unless the points fix none.
void regress(const Sample& points, const float* weight, Plane& plane) {
    const size_t count = points.count;
    const float* axes[] = {points.x, points.y, points.z};
    const double total = sum_in_lanes<float>(count, [=](size_t i) { return weight[i]; });
    if (!(total > 0)) return;
    std::array<double, 3> mean, scatter[3];
    for (size_t j = 0; j < 3; ++j)
        mean[j] = sum_in_lanes<float>(count, [weight, u = axes[j]](size_t i) { return weight[i] * u[i]; }) / total;
    for (size_t j = 0; j < 3; ++j)
        for (size_t k = 0; k <= j; ++k) {
            const float *u = axes[j], *v = axes[k], u0 = float(mean[j]), v0 = float(mean[k]);
            const auto product = [=](size_t i) { return weight[i] * (u[i] - u0) * (v[i] - v0); };
            // Square metres. Points on one line then leave the tilt about that line as it was.
            const double ridge = j == k ? 1e-4 : 0;
            scatter[j][k] = scatter[k][j] = sum_in_lanes<float>(count, product) / total + ridge;
        }
    // The scatter's adjugate times the old normal.
    const std::array<double, 3> old = {plane[0], plane[1], plane[2]};
    std::array<double, 3> normal;
    for (size_t j = 0; j < 3; ++j) normal[j] = dot(cross(scatter[(j + 1) % 3], scatter[(j + 2) % 3]), old);
    const double length = std::copysign(std::sqrt(dot(normal, normal)), dot(normal, old));
    if (!(std::abs(length) > 0 && std::abs(length) < double(INFINITE))) return;
    for (size_t j = 0; j < 3; ++j) plane[j] = float(normal[j] / length);
    plane[3] = float(-dot(normal, mean) / length);
}

// A sample in the order of its ranges, to a quarter of a metre.
class Outwards {
public:
    explicit Outwards(const Polar& seen) : x(seen.count), y(seen.count), height(seen.count) {
        for (size_t i = 0; i < seen.count; ++i) ++starts[step_at(seen.range[i]) + 2];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (size_t i = 0; i < seen.count; ++i) {
            const size_t at = starts[step_at(seen.range[i]) + 1]++;
            x[at] = seen.x[i], y[at] = seen.y[i], height[at] = seen.height[i];
        }
    }

    // Whether another point is steeply over or under this one, which then lies on a wall that its cell only clips.
    bool is_in_column(const Vector own, float range) const {
        const float radius = 1.5f * FLAT_SPAN + FLAT_SLOPE * range;
        std::int32_t found = 0;
        for (size_t i = starts[step_at(range - radius)], end = starts[step_at(range + radius) + 1]; i < end; ++i) {
            const float u = x[i] - own[0], v = y[i] - own[1], rise = std::abs(height[i] - own[2]);
            const float apart = u * u + v * v, steep = 2 * (rise - FLAT_SPAN);
            found |= (apart < radius * radius) & (steep > 0) & (apart < steep * steep) & (rise < HEADROOM);
        }
        return found;
    }

private:
    static constexpr int STEPS = 256;
    const Buffer<float> x, y, height;
    std::array<std::uint32_t, STEPS + 2> starts = {};

    static int step_at(float range) { return int(lesser(STEPS - 1.0f, greater(0.0f, 4 * range))); }
};

// A roof ends within its radius: few of the nearest cells beyond that are as high.
void drop_roof(Pooled<Vector>& flat) {
    constexpr size_t FEWEST = 6;
    const auto is_near = [&](const Vector& p) { return p[0] * p[0] + p[1] * p[1] < ROOF_RADIUS * ROOF_RADIUS; };
    const auto near = size_t(std::count_if(flat.begin(), flat.end(), is_near));
    if (near == 0 || flat.size() - near < FEWEST) return;
    Pooled<float> ranges, heights;
    for (const Vector& p : flat)
        if (!is_near(p)) ranges.push_back(std::sqrt(p[0] * p[0] + p[1] * p[1])), heights.push_back(p[2]);
    Pooled<float> weights(ranges.size(), 1);
    const float nearest =
        quantile(greater(1.0f / 3, float(FEWEST) / float(ranges.size())), ranges.data(), weights.data(), ranges.size());
    for (size_t i = 0; i < ranges.size(); ++i) weights[i] = float(ranges[i] < nearest + 0.01f);
    const float highest = quantile(0.75f, heights.data(), weights.data(), heights.size()) + ROOF_DROP;
    flat.erase(std::remove_if(flat.begin(), flat.end(), [&](const Vector& p) { return is_near(p) & (p[2] > highest); }),
               flat.end());
}

// Writes weights that fall beyond the nearest `share` of the points, and returns that range.
float weigh_by_range(const Sample& points, float share, float* weights) {
    constexpr float NEAREST = 0.5f;
    Buffer<float> ranges(points.count);
    for (size_t i = 0; i < points.count; ++i)
        ranges[i] = std::sqrt(points.x[i] * points.x[i] + points.y[i] * points.y[i]);
    std::fill_n(weights, points.count, 1.0f);
    const float scale = greater(NEAREST, quantile(share, ranges, weights, points.count));
    for (size_t i = 0; i < points.count; ++i) {  // vectorised
        const float far = ranges[i] * ranges[i] / (scale * scale);
        weights[i] = 1 / (1 + far * far);
    }
    return scale;
}

}  // namespace

Pooled<Vector> underfoot(const Polar& seen, float ceiling, bool alone) {
    Buffer<float> lowest(CELLS, INFINITE), tops(CELLS, -INFINITE);
    Buffer<std::int32_t> cell(seen.count), bottom(CELLS, -1), bottoms(seen.count + 1);
    for (size_t i = 0; i < seen.count; ++i) cell[i] = std::int32_t(seen.cell(i));
    for (size_t i = 0; i < seen.count; ++i) lowest[cell[i]] = lesser(lowest[cell[i]], seen.height[i]);
    size_t occupied = 0;
    for (size_t i = 0; i < seen.count; ++i) {
        const float height = seen.height[i], low = lowest[cell[i]];
        bottoms[occupied] = std::int32_t(i), occupied += (height == low) & (low < ceiling);
        tops[cell[i]] = greater(tops[cell[i]], height < low + HEADROOM ? height : -INFINITE);
    }
    // On a perfect plane, all of a cell's points are its lowest. One is taken.
    for (size_t k = 0; k < occupied; ++k) bottom[cell[bottoms[k]]] = bottoms[k];
    std::optional<Outwards> all;
    if (alone) all.emplace(seen);
    Pooled<Vector> flat(occupied + 1);
    size_t count = 0;
    for (size_t k = 0; k < occupied; ++k) {
        const std::int32_t i = bottoms[k];
        bool kept = (bottom[cell[i]] == i) & (tops[cell[i]] - seen.height[i] < FLAT_SPAN + FLAT_SLOPE * seen.range[i]);
        flat[count] = {seen.x[i], seen.y[i], seen.height[i]};
        if (all && kept) kept = !all->is_in_column(flat[count], seen.range[i]);
        count += kept;
    }
    flat.resize(count);
    drop_roof(flat);
    return flat;
}

std::pair<float, float> lift(const Sample& points, float share, float* weights, float* __restrict rows) {
    const size_t count = points.count;
    const float scale = weigh_by_range(points, share, weights), middle = quantile(0.5f, points.z, weights, count);
    for (size_t i = 0; i < count; ++i) {
        const float x = points.x[i], y = points.y[i], z = points.z[i] - middle;
        const float shrink = weights[i] / std::sqrt(x * x + y * y + z * z + scale * scale);
        rows[i] = x * shrink, rows[count + i] = y * shrink;
        rows[2 * count + i] = z * shrink, rows[3 * count + i] = scale * shrink;
    }
    return {scale, middle};
}

Plane refit(const Sample& points, const float* priors, Plane plane, const std::vector<float>& scales) {
    Buffer<float> weights(points.count);
    for (const float scale : scales) {
        const auto [a, b, c, d] = plane;
        for (size_t i = 0; i < points.count; ++i) {
            const float residual = (a * points.x[i] + b * points.y[i] + c * points.z[i] + d) * (1 / scale);
            const float spread = 1 + residual * residual;
            weights[i] = priors[i] / (spread * spread);
        }
        regress(points, weights, plane);
    }
    return plane;
}

std::array<float, 3> score(const Sample& points, Plane plane, float share, float step) {
    const Buffer<float> buffer(points.count);
    weigh_by_range(points, share, buffer);
    const float* weights = buffer;
    const float *x = points.x, *y = points.y, *z = points.z;
    const float total = sum_in_lanes<float>(points.count, [=](size_t i) { return weights[i]; }) + 1e-9f;
    const auto mean = [&](auto term) {
        return sum_in_lanes<float>(
                   points.count,
                   [=](size_t i) {
                       const float residual = plane[0] * x[i] + plane[1] * y[i] + plane[2] * z[i] + plane[3];
                       return weights[i] * term(residual, ROUGHNESS_SLOPE * std::sqrt(x[i] * x[i] + y[i] * y[i]));
                   }) /
               total;
    };
    const auto closeness = [=](float residual, float growth) {
        const float scaled = residual / (ROUGHNESS + growth), spread = 1 + scaled * scaled;
        return 1 / (spread * spread);
    };
    return {mean(closeness), mean([=](float residual, float growth) { return float(residual < -step - growth); }),
            mean([=](float residual, float growth) { return float(residual > step + growth); })};
}

}  // namespace roadplane
