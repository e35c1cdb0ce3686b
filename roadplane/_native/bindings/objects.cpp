// The loops that group points seen from above. roadplane/detection/planning/ says what the groups mean.
#include <numeric>

#include "arrays.hpp"
#include "ground/grid.hpp"

namespace roadplane {
namespace {

using Index = std::int32_t;
using Four = float __attribute__((vector_size(16)));

// Numbers the sets in the order of their least members. A parent of -1 stays.
void renumber(Index* parents, size_t count) {
    Index sets = 0;
    for (Index i = 0; i < Index(count); ++i)
        if (parents[i] >= 0) parents[i] = parents[i] == i ? sets++ : parents[parents[i]];
}

auto stack_points(Places places, std::uint32_t split, Points<float> points, Values heights, float layer) {
    const size_t count = places.size();
    require(points.shape(0) == count && heights.size() == count && split <= PLACE_STEPS,
            "each place needs a point and a height");
    const std::uint32_t* place = places.data();
    std::uint32_t width = 0, rows = 0;
    for (size_t i = 0; i < count; ++i) width = greater(width, place[i] & 0xffff), rows = greater(rows, place[i] >> 16);
    width = width * split / PLACE_STEPS + 2, rows = rows * split / PLACE_STEPS + 3;
    require(size_t(width) * rows < size_t(1) << 31, "there are too many stacks");
    const auto key_of = [=](size_t i) {
        return (place[i] >> 16) * split / PLACE_STEPS * width + (place[i] & 0xffff) * split / PLACE_STEPS;
    };

    // A stack's number is the count of those before it, so that the points' order changes nothing.
    const size_t words = size_t(width) * rows / 64 + 1;
    const Buffer<std::uint64_t> held(words, 0);
    const Buffer<Index> before(words + 1);
    auto of_point = allocate<Index>(count);
    Index* own = of_point.data();
    for (size_t i = 0; i < count; ++i) own[i] = Index(key_of(i));
    for (size_t i = 0; i < count; ++i) held[own[i] >> 6] |= std::uint64_t(1) << (own[i] & 63);
    before[0] = 0;
    for (size_t i = 0; i < words; ++i) before[i + 1] = before[i] + __builtin_popcountll(held[i]);
    const auto number_of = [&](size_t key) {
        return before[key / 64] + __builtin_popcountll(held[key / 64] & ((std::uint64_t(1) << key % 64) - 1));
    };

    const size_t stacks = before[words];
    auto layers = allocate<std::uint32_t>(stacks), firsts = allocate<std::uint32_t>(stacks);
    auto means = allocate<float>(3, stacks), counts = allocate<float>(stacks);
    auto joined = allocate<bool>(stacks);
    std::fill_n(joined.data(), stacks, false);
    const Buffer<Four> sums(stacks, Four{});
    std::fill_n(layers.data(), stacks, 0);
    const Cloud<float> cloud = cloud_of(points);
    const float *height = heights.data(), per_layer = 1 / layer;
    std::uint32_t *bits_of = layers.data(), *first = firsts.data();
    for (size_t i = 0; i < count; ++i) {
        const Vector point = cloud[i];
        const Index stack = own[i] = number_of(own[i]);
        bits_of[stack] |= 1u << int(lesser(31.0f, greater(0.0f, height[i] * per_layer + 1)));
        sums[stack] += Four{point[0], point[1], point[2] - height[i], 1}, first[stack] = place[i];
    }
    auto links = allocate<Index>(4 * stacks + 1, 2);
    Index *link = links.data(), stack = 0;
    for (size_t word = 0; word < words; ++word)
        for (std::uint64_t bits = held[word]; bits; bits &= bits - 1, ++stack) {
            for (size_t k = 0; k < 3; ++k) means.data()[k * stacks + stack] = sums[stack][k] / sums[stack][3];
            counts.data()[stack] = sums[stack][3];
            for (const size_t step : {1u, width - 1, width, width + 1}) {
                const size_t other = 64 * word + lowest_bit(bits) + step;
                link[0] = stack, link[1] = number_of(other), link += 2 * (held[other / 64] >> other % 64 & 1);
            }
        }
    for (const Index* end = links.data(); end < link; ++end) joined.data()[*end] = true;
    return std::tuple(of_point, firsts, layers, means, counts, joined, links, (link - links.data()) / 2);
}

Output<Index> join_links(Array<const Index, 2> links, Array<const std::int8_t, 1> given) {
    const size_t count = given.size();
    const Index* link = links.data();
    const size_t ends = links.size();
    std::uint32_t most = 0;
    for (size_t i = 0; i < ends; ++i) most = greater(most, std::uint32_t(link[i]));
    require(links.shape(1) == 2 && (most < count || !ends), "a link needs two members");
    auto sets = allocate<Index>(count);
    Index* set = sets.data();
    Pooled<std::int8_t> kinds(given.data(), given.data() + count);
    for (size_t i = 0; i < count; ++i) set[i] = kinds[i] < 0 ? -1 : Index(i);
    // Listed first, since a branch on each link would go either way.
    const Buffer<std::uint32_t> listed(ends + 1);
    const auto for_each_end = [&](size_t step, auto passes, auto visit) {
        size_t found = 0;
        for (size_t i = 0; i < ends; i += step)
            listed[found] = std::uint32_t(i), found += passes(kinds[link[i]], kinds[link[i ^ 1]]);
        for (size_t k = 0; k < found; ++k) visit(link[listed[k]], link[listed[k] ^ 1]);
    };
    if (count && std::memchr(kinds.data(), 0, count))
        for_each_end(
            1, [](int own, int other) { return (own == 0) & (other > 0); },
            [&](Index own, Index other) {
                if (std::exchange(kinds[own], -1) == 0) join_sets(set, own, other);
            });
    for_each_end(
        2, [](int own, int other) { return (own == other) & (own >= 0); },
        [&](Index own, Index other) { join_sets(set, own, other); });
    renumber(sets.data(), count);
    return sets;
}

Output<float> reach_of(Points<float> points, Array<const Index, 1> groups, size_t count,
                       Array<const float, 3> directions) {
    const size_t width = directions.shape(2), step = directions.shape(0) == 1 ? 0 : 3 * width;
    require(points.shape(0) == groups.size() && directions.shape(1) == 3 && width % 4 == 0 &&
                (step == 0 || directions.shape(0) == count),
            "each point needs a group, and each group its directions");
    auto reach = allocate<float>(count, 2, width);
    std::fill_n(reach.data(), reach.size(), -INFINITE);
    const Cloud<float> cloud = cloud_of(points);
    const float* ways = directions.data();
    const Index* group_of = groups.data();
    float* reaches = reach.data();
    for (size_t i = 0, size = groups.size(); i < size; ++i) {
        const size_t group = group_of[i];
        if (group >= count) continue;
        const float* way = ways + group * step;
        const auto [x, y, z] = cloud[i];
        float* most = reaches + 2 * width * group;
        for (size_t k = 0; k < width; k += 4) {
            const Four along = load_as<Four>(way + k) * x + load_as<Four>(way + width + k) * y +
                               load_as<Four>(way + 2 * width + k) * z;
            const Four ahead = greater(along, load_as<Four>(most + k));
            const Four behind = greater(-along, load_as<Four>(most + width + k));
            std::memcpy(most + k, &ahead, sizeof ahead), std::memcpy(most + width + k, &behind, sizeof behind);
        }
    }
    return reach;
}

auto merge_hulls(Array<const float, 2> given, Array<const bool, 1> chosen, float gap, float length, float width) {
    constexpr size_t WAYS = 16;
    using Hull = std::array<float, 2 * WAYS>;
    const size_t count = chosen.size();
    require(given.shape(0) == count && given.shape(1) == 2 * WAYS, "a hull needs 32 directions");
    auto merged = allocate<float>(count, 2 * WAYS);
    std::copy_n(given.data(), given.size(), merged.data());
    Hull* hulls = reinterpret_cast<Hull*>(merged.data());
    // Swept along the first direction, and ruled out across it. One that is too large has no partner.
    std::vector<std::tuple<float, float, float, Index>> starts;
    for (Index i = 0; i < Index(count); ++i)
        if (const Hull& hull = hulls[i]; chosen.data()[i] && hull[0] + hull[WAYS] < length + width)
            starts.emplace_back(-hull[WAYS], -hull[WAYS + WAYS / 2], hull[WAYS / 2], i);
    std::sort(starts.begin(), starts.end());
    std::vector<std::tuple<float, Index, Index>> pairs;
    for (auto one = starts.begin(); one != starts.end(); ++one) {
        const auto [_, low, high, a] = *one;
        for (auto other = one + 1; other != starts.end() && std::get<0>(*other) < hulls[a][0] + gap; ++other) {
            const auto [start, its_low, its_high, b] = *other;
            if (greater(low - its_high, its_low - high) >= gap) continue;
            Floats gaps = all(-INFINITE);
            for (size_t k = 0; k < 2 * WAYS; k += WIDTH)
                gaps = greater(gaps, -load(&hulls[a][k]) - load(&hulls[b][k ^ WAYS]));
            if (const float apart = greatest_of(gaps); apart < gap) pairs.emplace_back(apart, a, b);
        }
    }
    std::sort(pairs.begin(), pairs.end());
    auto sets = allocate<Index>(count);
    std::iota(sets.data(), sets.data() + count, 0);
    for (const auto& [apart, one, other] : pairs) {
        const Index a = root_of(sets.data(), one), b = root_of(sets.data(), other);
        Hull both;
        std::transform(hulls[a].begin(), hulls[a].end(), hulls[b].begin(), both.begin(), greater<float>);
        bool fits = false;
        for (size_t k = 0; k < WAYS; ++k)
            fits |= (both[k] + both[k + WAYS] < width) & (both[k ^ WAYS / 2] + both[(k ^ WAYS / 2) + WAYS] < length);
        if (fits) join_sets(sets.data(), a, b), hulls[lesser(a, b)] = both;
    }
    renumber(sets.data(), count);
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i)
        if (size_t(sets.data()[i]) == kept) hulls[kept++] = hulls[i];
    return std::tuple(sets, merged, kept);
}

}  // namespace

void bind_objects(nb::module_& module) {
    module.def(
        "stack_points", &stack_points, "places"_a, "split"_a, "points"_a, "heights"_a, "layer"_a,
        "Sort points into stacks, `split` to a cell's side.\n\n"
        "Returns each point's stack; for each stack, a place, its layers as bits, its mean point less the\n"
        "heights as a column, its count and whether it touches another; and the pairs that touch, with their count.");
    module.def("join_links", &join_links, "links"_a, "kinds"_a,
               "Each member's set. A link joins two of one kind, and a negative kind has the set -1.\n\n"
               "One of kind 0 that is linked to a positive one joins the first such, and no other.");
    module.def("reach_of", &reach_of, "points"_a, "groups"_a, "count"_a, "directions"_a,
               "How far each group reaches along (1 or count, 3, k) directions, and against them: (count, 2, k).");
    module.def("merge_hulls", &merge_hulls, "hulls"_a, "chosen"_a, "gap"_a, "length"_a, "width"_a,
               "Join the chosen hulls within `gap`, nearest first, while they fit a rectangle together.\n\n"
               "A hull is a reach in 32 even directions. Returns each one's set, the sets' hulls and their count.");
}

}  // namespace roadplane
