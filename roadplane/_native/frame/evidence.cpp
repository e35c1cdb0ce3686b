#include "frame/evidence.hpp"

namespace roadplane {
namespace {

// Narrow, so that what one sector holds lies along one line of sight.
constexpr std::int32_t SECTORS = 128;

enum Holds : std::uint8_t { ON = 1, CLUTTER = 2 };

// A cell is open if it has points on the plane, and none just over it or under it.
void count_open(const Polar& seen, const EvidenceOptions options, Evidence& evidence) {
    constexpr std::int32_t CELLS = SECTORS / 2 * RINGS;
    Buffer<std::int32_t> cell(seen.count), kind(seen.count);
    std::int32_t on = 0, beside = 0, buried = 0, sunk = 0, aloft = 0;
    const auto classify = [&](const float* heights, const float* ranges, std::int32_t* __restrict kinds) {
        for (size_t i = 0; i < seen.count; ++i) {
            const float height = heights[i], range = ranges[i], off = std::abs(height);
            const float thickness = options.thickness + options.thickness_slope * range;
            const bool lies = off < thickness,
                       near = (off > 2 * thickness) & (height < 2 * thickness + options.knee_height);
            kinds[i] = lies * ON + near * CLUTTER;
            on += lies, beside += !lies & (off < 3 * thickness), aloft += height > options.sky;
            sunk += height < -options.depth - 3 * options.thickness_slope * range;
            buried += height < -options.depth - options.steepest_fall * range;
        }
    };
    classify(seen.height, seen.range, kind);
    for (size_t i = 0; i < seen.count; ++i) cell[i] = seen.ring[i] * (SECTORS / 2) + seen.sector[i] / 2;
    std::uint8_t holds[CELLS] = {};
    for (size_t i = 0; i < seen.count; ++i) holds[cell[i]] |= std::uint8_t(kind[i]);
    std::int32_t open = 0, open_cells = 0, cells = 0;
    for (const std::uint8_t held : holds) cells += held & ON, open_cells += held == ON;
    // One beam's line along a wall lies in a plane too, but has nothing open two to four rings behind it.
    constexpr std::int32_t RING = SECTORS / 2;
    std::int32_t deep_cells = 0;
    for (std::int32_t i = 0; i < CELLS - 4 * RING; ++i)
        deep_cells += (holds[i] == ON) &
                      ((holds[i + 2 * RING] == ON) | (holds[i + 3 * RING] == ON) | (holds[i + 4 * RING] == ON));
    Buffer<float> is_open(seen.count);
    for (size_t i = 0; i < seen.count; ++i) {
        const std::int32_t counts = (kind[i] == ON) & (holds[cell[i]] == ON);
        open += counts, is_open[i] = float(counts);
    }
    const auto mean = [&](auto term) {
        return double(sum_in_lanes<float>(seen.count, [&](size_t i) { return is_open[i] * term(i); })) /
               greater(open, 1);
    };
    const float *x = seen.x, *y = seen.y;
    const auto x0 = float(mean([=](size_t i) { return x[i]; })), y0 = float(mean([=](size_t i) { return y[i]; }));
    const double xx = mean([=](size_t i) { return (x[i] - x0) * (x[i] - x0); });
    const double xy = mean([=](size_t i) { return (x[i] - x0) * (y[i] - y0); });
    const double yy = mean([=](size_t i) { return (y[i] - y0) * (y[i] - y0); });
    const double least = (xx + yy - std::sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)) / 2;
    evidence = {on,     open, open_cells, cells, deep_cells, beside,
                buried, sunk, aloft,      0,     0,          float(std::sqrt(greater(0.0, least)))};
}

// A sensor sees over what stands, and under what hangs.
void count_standing(const Polar& seen, float eye, const EvidenceOptions options, Evidence& evidence) {
    // The next ring may hold more of the same thing.
    constexpr std::int32_t SKIPPED = 2, CELLS = SECTORS * (RINGS + SKIPPED);
    Buffer<float> slope(seen.count), highest(CELLS, -INFINITE), lowest(CELLS, INFINITE);
    Buffer<std::int32_t> cell(seen.count), things(seen.count + 1);
    for (size_t i = 0; i < seen.count; ++i) slope[i] = (seen.height[i] - eye) / greater(seen.range[i], 0.1f);
    for (size_t i = 0; i < seen.count; ++i) cell[i] = seen.ring[i] * SECTORS + seen.sector[i];
    size_t count = 0;
    for (size_t i = 0; i < seen.count; ++i) {
        highest[cell[i]] = greater(highest[cell[i]], slope[i]), lowest[cell[i]] = lesser(lowest[cell[i]], slope[i]);
        things[count] = std::int32_t(i);
        count += (seen.height[i] > options.lowest_thing) & (seen.height[i] < options.highest_thing) &
                 (seen.range[i] > options.body_radius);
    }
    for (std::int32_t ring = RINGS - 1; ring-- > 0;) {
        float *high = highest + ring * SECTORS, *low = lowest + ring * SECTORS;
        for (std::int32_t k = 0; k < SECTORS; ++k) high[k] = greater(high[k], high[k + SECTORS]);
        for (std::int32_t k = 0; k < SECTORS; ++k) low[k] = lesser(low[k], low[k + SECTORS]);
    }
    for (size_t k = 0; k < count; ++k) {
        const std::int32_t i = things[k], behind = cell[i] + SKIPPED * SECTORS;
        const bool over = highest[behind] > slope[i], under = lowest[behind] < slope[i];
        evidence.standing += over & !under, evidence.hanging += under & !over;
    }
}

}  // namespace

Evidence weigh(const Sample& points, const ExactPlane& plane, const Place& viewpoint, const EvidenceOptions& options) {
    const Polar seen(points, Level::under(viewpoint, plane), SECTORS);
    const auto height = float(distance_to(plane, viewpoint)), eye = height > options.depth ? height : options.usual_eye;
    Evidence evidence;
    count_open(seen, options, evidence);
    count_standing(seen, eye, options, evidence);
    return evidence;
}

std::uint64_t unbroken_runs(const Sample& points, const Level& level, const RunOptions& options) {
    constexpr size_t BITS = 64;
    constexpr float FOOT = 0.3f;  // what lies this near to a break is the foot of whatever breaks it
    const Polar seen(points, level, BITS);
    Buffer<float> broken(BITS, INFINITE), first(BITS, INFINITE), last(BITS, 0);
    const auto is_on = [&](size_t i) {
        return std::abs(seen.height[i]) < options.roughness + options.roughness_slope * seen.range[i];
    };
    for (size_t i = 0; i < seen.count; ++i) {
        const bool breaks = !is_on(i) & (seen.height[i] < (seen.range[i] > options.body_radius ? options.overhead : 0));
        broken[seen.sector[i]] = lesser(broken[seen.sector[i]], breaks ? seen.range[i] : INFINITE);
    }
    for (size_t i = 0; i < seen.count; ++i) {
        const std::int32_t k = seen.sector[i];
        const bool runs = is_on(i) & (seen.range[i] < broken[k] - FOOT);
        first[k] = lesser(first[k], runs ? seen.range[i] : INFINITE),
        last[k] = greater(last[k], runs ? seen.range[i] : 0);
    }
    std::uint64_t runs = 0;
    for (size_t k = 0; k < BITS; ++k)
        runs |= std::uint64_t((last[k] > first[k] * options.ratio) & (last[k] > first[k] + options.length)) << k;
    return runs;
}

}  // namespace roadplane
