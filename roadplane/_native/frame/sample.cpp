#include "frame/sample.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

// Good to 0.09, and the same on every system.
float rough_log2(float value) {
    return float(same_bits<std::int32_t>(value)) * (1.0f / (1 << 23)) - 127;
}

float squared_distance(const Sample& points, size_t i, Vector place) {
    const float x = points.x[i] - place[0], y = points.y[i] - place[1], z = points.z[i] - place[2];
    return x * x + y * y + z * z;
}

// Writes the least squared distance, above 0, from each probe to the neighbours.
void measure_gaps(const Sample probes, const Sample neighbours, float* gaps) {
    probes.for_each_vector({}, [=](size_t first, const Offsets& at) {
        // The bits of positive floats are in the floats' order, and 0 less 1 is the greatest.
        Words least = Words(all(INFINITE)) - 1;
        for (size_t i = 0; i < neighbours.count; ++i) {
            const Offsets apart = {at.x - neighbours.x[i], at.y - neighbours.y[i], at.z - neighbours.z[i]};
            least = lesser(least, Words(apart.squares()) - 1);
        }
        store(gaps + first, least + 1);
    });
}

}  // namespace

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

size_t count_on_shell(const Sample& points, Vector place, float thickness) {
    Floats most = {};
    points.for_each_vector(place, [&](size_t, const Offsets& from) { most = greater(most, from.squares()); });
    const float inner = greatest_of(most) * (1 - thickness) * (1 - thickness);
    Ints counts = {};
    points.for_each_vector(place, [&](size_t, const Offsets& from) { counts -= from.squares() > inner; });
    return size_t(sum_of(counts));
}

std::vector<float> thinning(const Sample& points, const std::vector<Vector>& places, size_t probes, size_t neighbours) {
    probes = lesser(probes, points.count), neighbours = lesser(greater(neighbours, probes), points.count);
    const Buffer<float> gaps(probes), ranges(probes);
    measure_gaps(points.first(probes), points.first(neighbours), gaps);
    for (size_t i = 0; i < probes; ++i) gaps[i] = rough_log2(gaps[i] + 1e-6f);
    float mean = 0;
    const auto centred = [&](float* values) {
        mean = sum_in_lanes<float>(probes, [&](size_t i) { return values[i]; }) / float(probes);
        for (size_t i = 0; i < probes; ++i) values[i] -= mean;
        return sum_in_lanes<float>(probes, [&](size_t i) { return values[i] * values[i]; });
    };
    const float gap_squares = centred(gaps);
    std::vector<float> correlations = {mean / 2, std::sqrt(gap_squares / float(probes)) / 2};
    for (const Vector& place : places) {
        for (size_t i = 0; i < probes; ++i) ranges[i] = rough_log2(squared_distance(points, i, place) + 1e-6f);
        const float range_squares = centred(ranges);
        const float both = sum_in_lanes<float>(probes, [&](size_t i) { return ranges[i] * gaps[i]; });
        correlations.push_back(both / std::sqrt(range_squares * gap_squares + 1e-6f));
    }
    return correlations;
}

float share_of_area(const Sample& points, size_t count, std::array<float, 4> plane, float band, float voxel) {
    const Sample some = points.first(count);
    // Each point's voxel is hashed to 15 bits. One more, under those, tells whether it is on the plane.
    const Buffer<std::uint32_t> keys(some.count);
    some.for_each_vector({}, [=, keys = +keys](size_t first, const Offsets& at) {
        const auto along = [=](Floats value) {
            return Words(convert<Ints>(lesser(all(2e6f), greater(Floats{}, value / voxel + 1e6f))));
        };
        const Words hash = along(at.x) * 0x9e3779b1u + along(at.y) * 0x85ebca77u + along(at.z) * 0xc2b2ae3du;
        store(keys + first,
              hash >> 17 << 1 | Words(magnitude(at.along({plane[0], plane[1], plane[2]}) + plane[3]) < band) >> 31);
    });
    std::uint32_t seen[1024] = {}, voxels = 0, on_plane = 0;
    for (size_t i = 0; i < some.count; ++i) {
        const std::uint32_t bit = keys[i] >> 1, fresh = ~seen[bit / 32] >> bit % 32 & 1;
        seen[bit / 32] |= 1u << bit % 32;
        voxels += fresh, on_plane += fresh & keys[i];
    }
    return float(on_plane) / float(greater(voxels, 1u));
}

}  // namespace roadplane
