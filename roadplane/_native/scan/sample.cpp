#include "scan/sample.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

constexpr std::uint32_t NEVER = UINT32_MAX;
// Moments are summed as integers, so that their order does not matter. A block's sum fits 32 bits.
constexpr float MOMENT_SCALE = 1 << 21;

// The same for a float32 as for its float64.
template <typename T>
std::uint32_t bits_of(T value) {
    const auto high = float(value);
    if constexpr (std::is_same_v<T, float>)
        return same_bits<std::uint32_t>(high);
    else
        return same_bits<std::uint32_t>(high) + same_bits<std::uint32_t>(float(value - high));
}

template <typename T>
std::uint32_t hash_of(T x, T y, T z) {
    std::uint32_t hash = bits_of(x) * 0x9e3779b1u;
    hash = ((hash ^ hash >> 15) + bits_of(y)) * 0x85ebca77u;
    hash = ((hash ^ hash >> 13) + bits_of(z)) * 0xc2b2ae3du;
    return (hash ^ hash >> 16) * 0x27d4eb2fu;
}

// Hashes below this are drawn. It moves in steps, so that a few points more or fewer change nothing.
std::uint32_t limit_for(size_t count, size_t wanted) {
    double share = 1;
    while (share * double(count) > double(wanted)) share *= 0.7;
    return std::uint32_t(share * NEVER);
}

template <typename T>
void hash_block(const Coordinates<T>& block, size_t size, float reach, float softness, std::uint32_t* __restrict hashes,
                std::int32_t& farthest, Drawn& drawn) {
    alignas(32) std::int32_t squares[BLOCK];
    std::int32_t most = 0, valid = 0, xx = 0, xy = 0, xz = 0, yy = 0, yz = 0, zz = 0;
    for (size_t i = 0; i < size; ++i) {
        const T px = block.x[i], py = block.y[i], pz = block.z[i];
        const bool counts = is_valid(px, py, pz) & (px * px + py * py + pz * pz < T(reach) * T(reach));
        const T x = counts ? px : 0, y = counts ? py : 0, z = counts ? pz : 0;
        hashes[i] = hash_of(x, y, z) | -std::uint32_t(!counts);
        const auto u = float(x), v = float(y), w = float(z);
        const float square = u * u + v * v + w * w, weight = MOMENT_SCALE / (square + softness * softness);
        squares[i] = same_bits<std::int32_t>(square), most = greater(most, squares[i]);
        const float wu = weight * u, wv = weight * v;
        valid += counts, xx += std::int32_t(wu * u), xy += std::int32_t(wu * v), xz += std::int32_t(wu * w);
        yy += std::int32_t(wv * v), yz += std::int32_t(wv * w), zz += std::int32_t(weight * w * w);
    }
    const std::int32_t sums[] = {xx, xy, xz, yy, yz, zz};
    drawn.valid += size_t(valid);
    for (size_t k = 0; k < 6; ++k) drawn.moments[k] += sums[k];
    for (size_t i = 0; most > 0 && most >= farthest && i < size; ++i)
        if (squares[i] == most) {
            const std::array<double, 3> point = {block.x[i], block.y[i], block.z[i]};
            drawn.farthest = most > farthest ? point : std::min(point, drawn.farthest), farthest = most;
        }
}

struct Candidate {
    std::uint32_t hash, row;
};

template <typename T>
std::vector<Candidate> pass_over(const Cloud<T>& cloud, std::uint32_t limit, float reach, float softness,
                                 Drawn& drawn) {
    constexpr size_t GROUP = 8;
    std::vector<Candidate> found;
    found.reserve(size_t(double(cloud.count) * limit / NEVER * 1.1));
    Coordinates<T> block;
    std::int32_t farthest = 0;  // the bits of its squared range
    alignas(32) std::uint32_t hashes[BLOCK], marks[BLOCK], groups[BLOCK / GROUP + 1];
    alignas(32) Candidate taken[BLOCK + 1];
    for (size_t start = 0; start < cloud.count; start += BLOCK) {
        const size_t size = cloud.load(start, block);
        if (const T* next = cloud.after(start))
            for (size_t i = 0; i < BLOCK; i += 4) prefetch(next + std::int64_t(i) * cloud.row);
        hash_block(block, size, reach, softness, hashes, farthest, drawn);
        std::fill(hashes + size, hashes + BLOCK, NEVER);
        // Few are drawn, so groups with none are set aside first. Neither step has a branch to mispredict.
        constexpr size_t GROUPS = BLOCK / GROUP;
        std::copy_n(hashes, GROUPS, marks);
        for (size_t k = 1; k < GROUP; ++k)
            for (size_t group = 0; group < GROUPS; ++group)
                marks[group] = lesser(marks[group], hashes[k * GROUPS + group]);
        size_t hit = 0, count = 0;
        for (std::uint32_t group = 0; group < GROUPS; ++group) groups[hit] = group, hit += marks[group] < limit;
        for (size_t j = 0; j < hit; ++j)
            for (std::uint32_t i = groups[j]; i < BLOCK; i += GROUPS)
                taken[count] = {hashes[i], std::uint32_t(start + i)}, count += hashes[i] < limit;
        found.insert(found.end(), taken, taken + count);
    }
    return found;
}

// By the hashes' bits, a byte at a time.
void sort_by_hash(std::vector<Candidate>& candidates) {
    std::vector<Candidate> sorted(candidates.size());
    for (int shift = 0; shift < 32; shift += 8) {
        std::uint32_t starts[257] = {};
        for (const Candidate& one : candidates) ++starts[(one.hash >> shift & 255) + 1];
        for (size_t k = 1; k < 256; ++k) starts[k] += starts[k - 1];
        for (const Candidate& one : candidates) sorted[starts[one.hash >> shift & 255]++] = one;
        candidates.swap(sorted);
    }
}

// Good to 0.09, and the same on every system.
float rough_log2(float value) {
    return float(same_bits<std::int32_t>(value)) * (1.0f / (1 << 23)) - 127;
}

float squared_distance(const Sample& points, size_t i, Vector place) {
    const float x = points.x[i] - place[0], y = points.y[i] - place[1], z = points.z[i] - place[2];
    return x * x + y * y + z * z;
}

// The bits of positive floats are in the floats' order, and a least integer vectorises.
std::int32_t nearest_among(const Sample& points, size_t first, size_t last, Vector place) {
    std::int32_t least = INT32_MAX;
    for (size_t i = first; i < last; ++i)
        least = lesser(least, same_bits<std::int32_t>(squared_distance(points, i, place)));
    return least;
}

}  // namespace

template <typename T>
Drawn draw(const Cloud<T>& cloud, size_t wanted, float reach, float softness) {
    require(cloud.count <= UINT32_MAX && wanted > 0 && softness >= 1e-6f, "too many points, or none wanted");
    Drawn drawn;
    const std::uint32_t guess = limit_for(cloud.count, wanted);
    std::vector<Candidate> candidates = pass_over(cloud, guess, reach, softness, drawn);
    if (const std::uint32_t limit = limit_for(drawn.valid, wanted); limit != guess)
        candidates = pass_over(cloud, limit, reach, softness, drawn = Drawn());
    sort_by_hash(candidates);
    drawn.points.reserve(candidates.size());
    for (size_t i = 0; i < candidates.size(); ++i) {
        prefetch(cloud.at(candidates[lesser(i + 16, candidates.size() - 1)].row));
        const T* at = cloud.at(candidates[i].row);
        const std::array<double, 3> point = {at[0], at[cloud.column], at[2 * cloud.column]};
        if (i == 0 || candidates[i].hash != candidates[i - 1].hash)
            drawn.points.push_back(point);
        else
            drawn.points.back() = std::min(drawn.points.back(), point);
    }
    return drawn;
}

template Drawn draw(const Cloud<float>&, size_t, float, float);
template Drawn draw(const Cloud<double>&, size_t, float, float);

// Weiszfeld's steps, from the most central of the first few points.
std::array<double, 3> geometric_median(const std::vector<std::array<double, 3>>& points, double softness) {
    constexpr size_t STARTS = 16, USED = 512, STEPS = 4;
    const auto distance = [&](std::array<double, 3> from, size_t i) {
        const double x = points[i][0] - from[0], y = points[i][1] - from[1], z = points[i][2] - from[2];
        return std::sqrt(x * x + y * y + z * z);
    };
    const size_t count = lesser(USED, points.size()), few = lesser(STARTS, count);
    std::array<double, 3> centre = {};
    double least = INFINITE, weights[USED];
    for (size_t k = 0; k < few; ++k) {
        const double total = sum_in_lanes<double>(few, [&](size_t i) { return distance(points[k], i); });
        if (total < least) least = total, centre = points[k];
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

std::vector<float> radii(const Sample& points, Vector place, std::vector<float> shares) {
    Buffer<std::int32_t> squares(points.count);
    for (size_t i = 0; i < points.count; ++i) squares[i] = same_bits<std::int32_t>(squared_distance(points, i, place));
    for (float& share : shares) {
        // The exponent and four more bits, one at a time.
        std::int32_t below = 0;
        for (std::int32_t bit = 1 << 30; bit >= 1 << 19; bit >>= 1) {
            std::int32_t within = 0;
            for (size_t i = 0; i < points.count; ++i) within += squares[i] < (below | bit);
            if (float(within) < share * float(points.count)) below |= bit;
        }
        share = std::sqrt(same_bits<float>(below | 1 << 18));
    }
    return shares;
}

std::vector<float> thinning(const Sample& points, const std::vector<Vector>& places, size_t probes, size_t neighbours) {
    probes = lesser(probes, points.count), neighbours = lesser(greater(neighbours, probes), points.count);
    std::vector<float> gaps(probes), ranges(probes), correlations;
    for (size_t i = 0; i < probes; ++i) {
        const Vector probe = {points.x[i], points.y[i], points.z[i]};
        const std::int32_t least =
            lesser(nearest_among(points, 0, i, probe), nearest_among(points, i + 1, neighbours, probe));
        gaps[i] = rough_log2(same_bits<float>(least) + 1e-6f);
    }
    const auto centred = [=](std::vector<float>& values) {
        const float mean = sum_in_lanes<float>(probes, [&](size_t i) { return values[i]; }) / float(probes);
        for (float& value : values) value -= mean;
        return sum_in_lanes<float>(probes, [&](size_t i) { return values[i] * values[i]; });
    };
    const float gap_squares = centred(gaps);
    for (const Vector& place : places) {
        for (size_t i = 0; i < probes; ++i) ranges[i] = rough_log2(squared_distance(points, i, place) + 1e-6f);
        const float range_squares = centred(ranges);
        const float both = sum_in_lanes<float>(probes, [&](size_t i) { return ranges[i] * gaps[i]; });
        correlations.push_back(both / std::sqrt(range_squares * gap_squares + 1e-6f));
    }
    return correlations;
}

float share_of_area(const Sample& points, size_t count, std::array<float, 4> plane, float band, float voxel) {
    std::uint32_t seen[1024] = {}, voxels = 0, on_plane = 0;
    const auto along = [=](float value) {
        return std::uint32_t(std::int32_t(lesser(2e6f, greater(0.0f, value / voxel + 1e6f))));
    };
    for (size_t i = 0; i < lesser(count, points.count); ++i) {
        const float x = points.x[i], y = points.y[i], z = points.z[i];
        const std::uint32_t bit = (along(x) * 0x9e3779b1u + along(y) * 0x85ebca77u + along(z) * 0xc2b2ae3du) >> 17;
        const std::uint32_t fresh = ~seen[bit / 32] >> bit % 32 & 1;
        seen[bit / 32] |= 1u << bit % 32;
        voxels += fresh, on_plane += fresh & (std::abs(plane[0] * x + plane[1] * y + plane[2] * z + plane[3]) < band);
    }
    return float(on_plane) / float(greater(voxels, 1u));
}

}  // namespace roadplane
