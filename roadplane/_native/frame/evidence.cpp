#include "frame/evidence.hpp"

namespace roadplane {
namespace {

using Layers = std::uint16_t;
// Set, beside its layer's bit, for a point that the sensor looks down on.
constexpr Layers UNDER_EYE = 1 << 15;

bool matches(Layers held, Pattern pattern) {
    return ((held & pattern.first) != 0) & ((held & pattern.second) == 0);
}

// Writes each point's layer as a bit, and appends the share of the points in each layer and under the eye.
void sort_into_layers(const Polar& seen, float eye, const Layering& layering, std::int32_t* bits,
                      std::vector<float>& out) {
    const size_t count = seen.count;
    const float *height = seen.height, *range = seen.range;
    const auto share_where = [&](auto test, auto mark) {
        std::int32_t found = 0;
        for (size_t i = 0; i < count; ++i) found += test(i), bits[i] += test(i) ? mark(i) : 0;
        return float(found) / float(count);
    };
    std::fill_n(bits, count, 1);
    float rest = 1;
    for (const auto& layer : layering.tops) {
        const auto is_over = [=](size_t i) { return height[i] > layer.first + layer.second * range[i]; };
        const float over = share_where(is_over, [=](size_t i) { return bits[i]; });
        out.push_back(std::exchange(rest, over) - over);
    }
    out.push_back(rest);
    out.push_back(share_where([=](size_t i) { return height[i] < eye; }, [](size_t) { return UNDER_EYE; }));
}

void measure_open_ground(const Polar& seen, const float* is_open, std::vector<float>& out) {
    const float *x = seen.x, *y = seen.y, *height = seen.height;
    const float open = sum_in_lanes<float>(seen.count, [=](size_t i) { return is_open[i]; });
    const auto mean = [&](auto term) {
        return sum_in_lanes<float>(seen.count, [=](size_t i) { return is_open[i] * term(i); }) / greater(open, 1.0f);
    };
    const float x0 = mean([=](size_t i) { return x[i]; }), y0 = mean([=](size_t i) { return y[i]; });
    const float xx = mean([=](size_t i) { return (x[i] - x0) * (x[i] - x0); });
    const float xy = mean([=](size_t i) { return (x[i] - x0) * (y[i] - y0); });
    const float yy = mean([=](size_t i) { return (y[i] - y0) * (y[i] - y0); });
    const float apart = std::sqrt((xx - yy) * (xx - yy) + 4 * xy * xy);
    out.insert(out.end(), {open / float(seen.count), std::sqrt(greater(0.0f, xx + yy - apart) / 2),
                           std::sqrt((xx + yy + apart) / 2), std::sqrt(x0 * x0 + y0 * y0),
                           mean([=](size_t i) { return std::abs(height[i]); })});
}

// Walks outwards along each sector, from the edge of the vehicle's body.
void measure_sectors(const Layers* holds, Pattern open, std::int32_t first_ring, std::vector<float>& out) {
    // One beam's line along a wall lies in a plane too, but has nothing open two to four rings behind it.
    std::int16_t deep = 0;
    for (std::int32_t i = 0; i < CELLS - 4 * WEDGES; ++i) {
        const auto is_open = [&](std::int32_t rings) { return matches(holds[i + rings * WEDGES], open); };
        deep += is_open(0) & (is_open(2) | is_open(3) | is_open(4));
    }
    Layers nearest[WEDGES] = {}, broken[WEDGES] = {}, run[WEDGES] = {};
    for (std::int32_t ring = first_ring; ring < RINGS; ++ring)
        for (std::int32_t k = 0; k < WEDGES; ++k) {
            const Layers held = holds[ring * WEDGES + k], shows = held >> 15, is_open = matches(held, open);
            nearest[k] |= (nearest[k] == 0) & shows ? held : 0;
            broken[k] |= shows & !is_open, run[k] += is_open & !broken[k];
        }
    std::int32_t blind = 0;
    while (blind < CELLS && !matches(holds[blind], open)) ++blind;
    std::int32_t seen = 0, begun = 0, long_runs = 0, through = 0, sunken = 0;
    const Layers lower = Layers((open.first & -open.first) - 1) & open.second;
    for (std::int32_t k = 0; k < WEDGES; ++k) {
        seen += nearest[k] != 0, begun += run[k] > 0, long_runs += run[k] > 2, sunken += (nearest[k] & lower) != 0;
        through += (run[k] > 0) & (run[(k + WEDGES / 2) % WEDGES] > 0);
    }
    const float each = 1 / float(greater(seen, 1));
    out.insert(out.end(), {float(deep), float(blind / WEDGES), float(seen), each * float(begun),
                           each * float(long_runs), each * float(through), each * float(sunken)});
}

// A sensor sees over what stands, and under what hangs.
void measure_things(const Polar& seen, const std::int32_t* bits, float eye, const Layering& layering,
                    std::vector<float>& out) {
    // The next ring may hold more of the same thing.
    constexpr std::int32_t SKIPPED = 2, ROW = SIGHT_LINES, SIZE = ROW * (RINGS + SKIPPED);
    const Buffer<float> slope(seen.count), highest(SIZE, -INFINITE), lowest(SIZE, INFINITE);
    const Buffer<std::int32_t> things(seen.count + 1);
    const std::int32_t* cell = seen.sight_cell;
    for (size_t i = 0; i < seen.count; ++i) slope[i] = (seen.height[i] - eye) / greater(seen.range[i], 0.1f);
    size_t count = 0;
    for (size_t i = 0; i < seen.count; ++i) {
        highest[cell[i]] = greater(highest[cell[i]], slope[i]), lowest[cell[i]] = lesser(lowest[cell[i]], slope[i]);
        things[count] = std::int32_t(i), count += ((bits[i] & layering.things) != 0) & (seen.range[i] > layering.body);
    }
    for (std::int32_t ring = RINGS - 1; ring-- > 0;) {
        float *high = highest + ring * ROW, *low = lowest + ring * ROW;
        for (std::int32_t k = 0; k < ROW; ++k) high[k] = greater(high[k], high[k + ROW]);
        for (std::int32_t k = 0; k < ROW; ++k) low[k] = lesser(low[k], low[k + ROW]);
    }
    std::int32_t standing = 0, hanging = 0, loose = 0;
    float heights = 0;
    for (size_t k = 0; k < count; ++k) {
        const std::int32_t i = things[k], behind = cell[i] + SKIPPED * ROW;
        const bool over = highest[behind] > slope[i], under = lowest[behind] < slope[i];
        standing += over & !under, hanging += under & !over, loose += over & under;
        heights += float(over & !under) * seen.height[i];
    }
    const float each = 1 / float(seen.count);
    out.insert(out.end(), {each * float(standing), each * float(hanging), each * float(loose),
                           heights / float(greater(standing, 1))});
}

}  // namespace

std::vector<float> weigh(const Polar& seen, float eye, const Layering& layering) {
    std::vector<float> out;
    out.reserve(64);
    const Buffer<std::int32_t> bits(seen.count);
    sort_into_layers(seen, eye, layering, bits, out);
    Layers holds[CELLS] = {};
    for (size_t i = 0; i < seen.count; ++i) holds[seen.cell(i)] |= Layers(bits[i]);
    for (const Pattern& pattern : layering.patterns) {
        std::int16_t cells = 0;
        for (const Layers held : holds) cells += matches(held, pattern);
        out.push_back(cells);
    }
    const Pattern open = layering.patterns[0];
    const Buffer<float> is_open(seen.count);
    for (size_t i = 0; i < seen.count; ++i)
        is_open[i] = float(((bits[i] & open.first) != 0) & ((holds[seen.cell(i)] & open.second) == 0));
    measure_open_ground(seen, is_open, out);
    measure_sectors(holds, open, ring_at(all(layering.body))[0] + 1, out);
    measure_things(seen, bits, eye, layering, out);
    return out;
}

}  // namespace roadplane
