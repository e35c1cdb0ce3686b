#include "frame/drawing.hpp"

#include "buffers.hpp"
#include "marks.hpp"

namespace roadplane {
namespace {

// Blind to the coordinates' order, and by an even factor to their signs, so other axes draw the same points.
// It is the same for a float32 as for its float64.
template <typename T>
Words hashes_of(const Batch<T>& points) {
    const auto mixed = [&](size_t axis) {
        const Words product = (Words(points.nearest[axis]) + Words(points.rest[axis])) * 0x9e3779b2u;
        return product ^ product >> 15;
    };
    return (mixed(0) + mixed(1) + mixed(2)) * 0x85ebca77u;
}

// Hashes below this are drawn. It moves in steps, so that a few points more or fewer change nothing.
std::uint32_t limit_for(size_t count, size_t wanted) {
    double share = 1;
    while (share * double(count) > double(wanted)) share *= 0.7;
    return std::uint32_t(share * UINT32_MAX);
}

// Points whose rows are still in the cache when the chosen ones are copied.
constexpr size_t STRETCH = 1024;
// Points that take about as long as memory takes to answer.
constexpr size_t AHEAD = 512;

struct Stretch {
    std::uint64_t chosen[STRETCH / 64] = {};
    std::int32_t valid;
    std::array<std::int32_t, 6> spread;
};

// The spread is summed in whole numbers, so that the order of the rows changes nothing. A stretch's fits 31 bits.
template <typename T>
Stretch look_over(const Cloud<T> cloud, size_t first, std::uint32_t limit, float within, float horizon) {
    Stretch stretch;
    Ints count = {}, xx = {}, yy = {}, zz = {}, xy = {}, xz = {}, yz = {};
    const float most = 2048 / horizon, fall = most / (horizon * horizon);
    cloud.for_each_batch(first, lesser(first + STRETCH, cloud.count), [&](size_t start, const Batch<T>& points) {
        cloud.ask_for(start + AHEAD);
        const Ints squares = points.squares(within), valid = squares > 0;
        set_marks(stretch.chosen, start - first, bits_where(valid & (hashes_of(points) < limit)));
        const Floats weight = greater(Floats{}, most - fall * Floats(squares));
        const auto weighted = [&](size_t axis) { return Floats(Ints(points.nearest[axis] * weight) & valid); };
        const Floats x = weighted(0), y = weighted(1), z = weighted(2);
        count -= valid, xx += convert<Ints>(x * x), yy += convert<Ints>(y * y), zz += convert<Ints>(z * z);
        xy += convert<Ints>(x * y), xz += convert<Ints>(x * z), yz += convert<Ints>(y * z);
    });
    stretch.valid = sum_of(count);
    stretch.spread = {sum_of(xx), sum_of(yy), sum_of(zz), sum_of(xy), sum_of(xz), sum_of(yz)};
    return stretch;
}

// The points whose hashes are under a limit, in the cloud's order.
template <typename T>
Drawn<T> pass_over(const Cloud<T> cloud, std::uint32_t limit, float within, float horizon, const Carried carried) {
    Drawn<T> drawn;
    drawn.points.reserve(size_t(double(cloud.count) * limit / UINT32_MAX * 1.1));
    for (size_t first = 0; first < cloud.count; first += STRETCH) {
        const Stretch stretch = look_over(cloud, first, limit, within, horizon);
        const auto end = std::int64_t(carried.to ? lesser(first + STRETCH, cloud.count) : 0);
#pragma GCC unroll 8
        for (auto i = std::int64_t(first); i < end; ++i) carried.to[i] = carried.from[i * carried.stride];
        std::uint32_t chosen[STRETCH + SPARE_MARKS];
        const size_t count = list_marked(stretch.chosen, STRETCH / 64, first, chosen), had = drawn.points.size();
        drawn.points.resize(had + count);
        // Drivers repeat a point for each miss, so most repeats are neighbours.
        std::array<T, 3>*next = drawn.points.data() + had, last = {};
        for (size_t k = 0; k < count; ++k) {
            const std::array<T, 3> point = *next = cloud[chosen[k]];
            next += (point[0] != last[0]) | (point[1] != last[1]) | (point[2] != last[2]), last = point;
        }
        drawn.points.resize(size_t(next - drawn.points.data()));
        drawn.valid += size_t(stretch.valid);
        for (size_t k = 0; k < 6; ++k) drawn.spread[k] += stretch.spread[k];
    }
    return drawn;
}

// Sorts keys that hold a hash over an index, by the hash's leading bits. Returns how many lower bits it left unsorted.
int sort_roughly(std::uint64_t* keys, size_t count, std::uint32_t limit) {
    constexpr int BITS = 9, DIGITS = 1 << BITS;
    int ignored = 32;
    while (std::uint64_t(limit) << 32 >> ignored >> 2 * BITS) ++ignored;
    const auto low = [=](std::uint64_t key) { return (key >> ignored) % DIGITS; };
    const auto high = [=](std::uint64_t key) { return (key >> ignored >> BITS) % DIGITS; };
    std::uint32_t lows[DIGITS] = {}, highs[DIGITS] = {};
    for (size_t i = 0; i < count; ++i) ++lows[low(keys[i])], ++highs[high(keys[i])];
    for (std::uint32_t k = 0, by_low = 0, by_high = 0; k < DIGITS; ++k)
        by_low += std::exchange(lows[k], by_low), by_high += std::exchange(highs[k], by_high);
    const Buffer<std::uint64_t> spare(count);
    for (size_t i = 0; i < count; ++i) spare[lows[low(keys[i])]++] = keys[i];
    for (size_t i = 0; i < count; ++i) keys[highs[high(spare[i])]++] = spare[i];
    return ignored;
}

// The points in the order of their hashes, and then of their coordinates, without repeats.
template <typename T>
Pooled<std::array<T, 3>> in_order(const Pooled<std::array<T, 3>>& points, std::uint32_t limit) {
    const size_t count = points.size();
    if (count == 0) return {};
    const Buffer<std::uint64_t> buffer(count + MOST_WIDTH);
    std::uint64_t* keys = buffer;
    Cloud<T>{points[0].data(), count, 3, 1}.for_each_batch(0, count, [=](size_t start, const Batch<T>& batch) {
        const Words hashes = hashes_of(batch);
        for (size_t k = 0; k < WIDTH; ++k) keys[start + k] = std::uint64_t(hashes[k]) << 32 | (start + k);
    });
    // Hashes are spread evenly under the limit, so that leaves few out of order.
    const int ignored = sort_roughly(keys, count, limit);
    const auto precedes = [&](std::uint64_t a, std::uint64_t b) {
        return (a ^ b) >> 32 ? a < b : points[std::uint32_t(a)] < points[std::uint32_t(b)];
    };
    size_t kept = 1;
    for (size_t i = 1; i < count; ++i) {
        if ((keys[i] ^ keys[kept - 1]) >> ignored) {
            keys[kept++] = keys[i];
            continue;
        }
        size_t end = i + 1;
        while (end < count && (keys[end] ^ keys[i]) >> ignored == 0) ++end;
        std::memmove(keys + kept, keys + i, (end - i) * sizeof *keys);
        std::uint64_t *alike = keys + (kept - 1), *last = keys + kept + (end - i);
        std::sort(alike, last, precedes);
        kept =
            size_t(std::unique(alike, last, [&](std::uint64_t a, std::uint64_t b) { return !precedes(a, b); }) - keys);
        i = end - 1;
    }
    Pooled<std::array<T, 3>> ordered(kept);
    for (size_t i = 0; i < kept; ++i) ordered[i] = points[std::uint32_t(keys[i])];
    return ordered;
}

}  // namespace

template <typename T>
Drawn<T> draw(const Cloud<T>& cloud, size_t wanted, float reach, float horizon, Carried carried) {
    require(cloud.count <= UINT32_MAX && wanted > 0, "too many points, or none wanted");
    const std::uint32_t guess = limit_for(cloud.count, wanted);
    Drawn<T> drawn = pass_over(cloud, guess, square_within(reach), horizon, carried);
    const std::uint32_t limit = limit_for(drawn.valid, wanted);
    if (limit != guess) drawn = pass_over(cloud, limit, square_within(reach), horizon, {});
    drawn.points = in_order(drawn.points, limit);
    return drawn;
}

template Drawn<float> draw(const Cloud<float>&, size_t, float, float, Carried);
template Drawn<double> draw(const Cloud<double>&, size_t, float, float, Carried);

// Weiszfeld's steps, from the most central of the first few points.
template <typename T>
std::array<double, 3> geometric_median(const Pooled<std::array<T, 3>>& points, double softness) {
    constexpr size_t STARTS = 16, USED = 512, STEPS = 4;
    const auto distance = [&](std::array<double, 3> from, size_t i) {
        const double x = points[i][0] - from[0], y = points[i][1] - from[1], z = points[i][2] - from[2];
        return std::sqrt(x * x + y * y + z * z);
    };
    const size_t count = lesser(USED, points.size()), few = lesser(STARTS, count);
    std::array<double, 3> centre = {};
    double least = INFINITE, weights[USED];
    for (size_t k = 0; k < few; ++k) {
        const std::array<double, 3> start = {points[k][0], points[k][1], points[k][2]};
        const double total = sum_in_lanes<double>(few, [&](size_t i) { return distance(start, i); });
        if (total < least) least = total, centre = start;
    }
    for (size_t step = 0; step < STEPS && count > 0; ++step) {
        for (size_t i = 0; i < count; ++i) weights[i] = 1 / (distance(centre, i) + softness);
        std::array<double, 3> shift = {};
        double total = 0;
        for (size_t i = 0; i < count; ++i) {
            total += weights[i];
            for (size_t k = 0; k < 3; ++k) shift[k] += weights[i] * (points[i][k] - centre[k]);
        }
        for (size_t k = 0; k < 3; ++k) centre[k] += shift[k] / total;
    }
    return centre;
}

template std::array<double, 3> geometric_median(const Pooled<std::array<float, 3>>&, double);
template std::array<double, 3> geometric_median(const Pooled<std::array<double, 3>>&, double);

}  // namespace roadplane
