#include "scan/sample.hpp"

#include "buffers.hpp"
#include "scan/marks.hpp"

namespace roadplane {
namespace {

constexpr std::uint32_t NEVER = UINT32_MAX;

// The same for a float32 as for its float64.
template <typename T>
std::uint32_t bits_of(T value) {
    const auto high = float(value);
    if constexpr (std::is_same_v<T, float>)
        return same_bits<std::uint32_t>(high);
    else
        return same_bits<std::uint32_t>(high) + same_bits<std::uint32_t>(float(value - high));
}

// Blind to the coordinates' order, and by an even factor to their signs, so other axes draw the same points.
template <typename T>
std::uint32_t hash_of(T x, T y, T z) {
    const auto mixed = [](T value) {
        const std::uint32_t product = bits_of(value) * 0x9e3779b2u;
        return product ^ product >> 15;
    };
    return (mixed(x) + mixed(y) + mixed(z)) * 0x85ebca77u;
}

// Hashes below this are drawn. It moves in steps, so that a few points more or fewer change nothing.
std::uint32_t limit_for(size_t count, size_t wanted) {
    double share = 1;
    while (share * double(count) > double(wanted)) share *= 0.7;
    return std::uint32_t(share * NEVER);
}

// Writes NEVER and 0 for a point that does not count. Returns how many do, and the bits of their greatest square.
template <typename T>
std::pair<size_t, std::int32_t> hash_block(const Coordinates<T>& block, size_t size, float reach, const T* next,
                                           std::int64_t stride, std::uint32_t* __restrict hashes,
                                           std::int32_t* __restrict squares) {
    // Within this, the coordinates' sizes cannot add up to an invalid point's.
    const float within = lesser(reach * reach, FARTHEST * FARTHEST / 4);
    constexpr size_t LANES = 32;
    std::int32_t most[LANES] = {}, valid[LANES] = {};
    const auto add = [&](size_t i, size_t lane) {
        const T x = block.x[i], y = block.y[i], z = block.z[i], square = x * x + y * y + z * z;
        const std::int32_t counts = -std::int32_t((square > 0) & (square < within));
        hashes[i] = hash_of(x, y, z) | std::uint32_t(~counts);
        squares[i] = same_bits<std::int32_t>(float(square)) & counts;
        most[lane] = greater(most[lane], squares[i]), valid[lane] -= counts;
    };
    size_t done = 0;
    for (; done + LANES <= size; done += LANES) {
        // Asked for little by little, the next block arrives while this one is worked on.
        for (size_t i = done; i < done + LANES; i += 4) prefetch(next + std::int64_t(i) * stride);
        for (size_t lane = 0; lane < LANES; ++lane) add(done + lane, lane);  // vectorised
    }
    for (; done < size; ++done) add(done, 0);
    std::int32_t greatest = 0, total = 0;
    for (size_t lane = 0; lane < LANES; ++lane) greatest = greater(greatest, most[lane]), total += valid[lane];
    return {size_t(total), greatest};
}

template <typename T>
struct Candidate {
    std::uint32_t hash;
    std::array<T, 3> point;

    bool operator<(const Candidate& other) const { return std::tie(hash, point) < std::tie(other.hash, other.point); }
};

template <typename T>
std::vector<Candidate<T>> pass_over(const Cloud<T>& cloud, std::uint32_t limit, float reach, Drawn<T>& drawn) {
    std::vector<Candidate<T>> found;
    found.reserve(size_t(double(cloud.count) * limit / NEVER * 1.1));
    Coordinates<T> block;
    const auto point = [&](size_t i) { return std::array<T, 3>{block.x[i], block.y[i], block.z[i]}; };
    alignas(64) std::uint32_t hashes[BLOCK];
    alignas(64) std::int32_t squares[BLOCK];
    alignas(64) std::uint8_t marks[BLOCK];
    std::int32_t farthest = 0;
    for (size_t start = 0; start < cloud.count; start += BLOCK) {
        const size_t size = cloud.load(start, block);
        const auto [valid, most] =
            hash_block(block, size, reach, cloud.at(start + 3 * BLOCK <= cloud.count ? start + 2 * BLOCK : start),
                       cloud.row, hashes, squares);
        drawn.valid += valid;
        for (size_t i = 0; i < size; ++i) marks[i] = hashes[i] < limit;
        for_each_marked(marks, size, [&](size_t i) { found.push_back({hashes[i], point(i)}); });
        if (most == 0 || most < farthest) continue;
        for (size_t i = 0; i < size; ++i) marks[i] = squares[i] == most;
        for_each_marked(marks, size, [&](size_t i) {
            drawn.farthest = squares[i] > farthest ? point(i) : std::min(point(i), drawn.farthest);
            farthest = squares[i];
        });
    }
    return found;
}

// Hashes are spread evenly under the limit, so two passes by their leading bits leave few out of order.
template <typename T>
void sort_by_hash(std::vector<Candidate<T>>& candidates, std::uint32_t limit) {
    constexpr int BITS = 9, DIGITS = 1 << BITS;
    int ignored = 0;
    while (limit >> ignored >> 2 * BITS) ++ignored;
    const size_t count = candidates.size();
    const Buffer<Candidate<T>> spare(count);
    Candidate<T>*from = candidates.data(), *to = spare;
    for (const int shift : {ignored, ignored + BITS}) {
        std::uint32_t starts[DIGITS + 1] = {};
        for (size_t i = 0; i < count; ++i) ++starts[(from[i].hash >> shift) % DIGITS + 1];
        for (int k = 1; k < DIGITS; ++k) starts[k] += starts[k - 1];
        for (size_t i = 0; i < count; ++i) to[starts[(from[i].hash >> shift) % DIGITS]++] = from[i];
        std::swap(from, to);
    }
    for (size_t first = 0, last; first < count; first = last) {
        for (last = first + 1; last < count && (from[last].hash ^ from[first].hash) >> ignored == 0;) ++last;
        if (last > first + 1) std::sort(from + first, from + last);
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
Drawn<T> draw(const Cloud<T>& cloud, size_t wanted, float reach) {
    require(cloud.count <= UINT32_MAX && wanted > 0, "too many points, or none wanted");
    Drawn<T> drawn;
    const std::uint32_t guess = limit_for(cloud.count, wanted);
    std::vector<Candidate<T>> candidates = pass_over(cloud, guess, reach, drawn);
    const std::uint32_t limit = limit_for(drawn.valid, wanted);
    if (limit != guess) candidates = pass_over(cloud, limit, reach, drawn = {});
    sort_by_hash(candidates, limit);
    drawn.points.reserve(candidates.size());
    for (size_t i = 0; i < candidates.size(); ++i)
        if (i == 0 || candidates[i - 1] < candidates[i]) drawn.points.push_back(candidates[i].point);
    return drawn;
}

template Drawn<float> draw(const Cloud<float>&, size_t, float);
template Drawn<double> draw(const Cloud<double>&, size_t, float);

// Weiszfeld's steps, from the most central of the first few points.
template <typename T>
std::array<double, 3> geometric_median(const std::vector<std::array<T, 3>>& points, double softness) {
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

template std::array<double, 3> geometric_median(const std::vector<std::array<float, 3>>&, double);
template std::array<double, 3> geometric_median(const std::vector<std::array<double, 3>>&, double);

std::vector<float> radii(const Sample& points, Vector place, std::vector<float> shares) {
    // A square's exponent and four more bits.
    constexpr int DROPPED = 19;
    const Buffer<std::int16_t> buffer(points.count);
    std::int16_t* squares = buffer;
    for (size_t i = 0; i < points.count; ++i)
        squares[i] = std::int16_t(same_bits<std::uint32_t>(squared_distance(points, i, place)) << 1 >> (DROPPED + 1));
    require(points.count <= UINT16_MAX, "a sample must be small");
    for (float& share : shares) {
        std::int16_t below = 0;
        for (int bit = 1 << (30 - DROPPED); bit; bit >>= 1) {
            const auto tried = std::int16_t(below | bit);
            std::uint16_t within = 0;
            for (size_t i = 0; i < points.count; ++i) within += squares[i] < tried;
            if (float(within) < share * float(points.count)) below = tried;
        }
        share = std::sqrt(same_bits<float>((2 * below + 1) << (DROPPED - 1)));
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
