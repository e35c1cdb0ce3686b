#include "ground/binning.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

// A cell's extremes are kept in steps of 2 mm, as four least values that one instruction updates: of the height,
// and of its depth under each of three limits. Over its limit, a depth wraps round to more than any true one.
constexpr float STEPS = 512;
constexpr std::int32_t NONE = INT16_MAX;

struct Extremes {
    alignas(8) std::int16_t least[4];
};

// What is added to a height, or to its negative, to give each of those.
Extremes offsets_for(std::int32_t headroom) {
    return {{0, std::int16_t(headroom + NONE - 65536), std::int16_t(2 * headroom + NONE - 65536), 0}};
}

// Turns points into the grid's frame. An invalid one becomes NaN.
class Turn {
public:
    explicit Turn(const Placement& placement)
        : axes(placement.axes), checks(placement.reach), within(square_within(placement.reach.value_or(INFINITE))) {
        // In map coordinates the centre moves by decimetres as it is rounded, which must not shift the points.
        Vector moved;
        for (size_t k = 0; k < 3; ++k)
            centre[k] = float(placement.centre[k]), moved[k] = float(centre[k] - placement.centre[k]);
        for (size_t k = 0; k < 3; ++k) shift[k] = dot(axes[k], moved);
    }

    template <typename T>
    ALWAYS_INLINE std::array<Floats, 3> operator()(const Batch<T>& points) const {
        const Floats x = points.from(centre[0], 0), y = points.from(centre[1], 1), z = points.from(centre[2], 2);
        const auto along = [&](size_t k) { return axes[k][0] * x + axes[k][1] * y + axes[k][2] * z + shift[k]; };
        if (!checks) return {along(0), along(1), along(2)};
        const Ints valid = points.squares(within) > 0;
        return {valid ? along(0) : all(NOTHING), valid ? along(1) : all(NOTHING), valid ? along(2) : all(NOTHING)};
    }

private:
    Axes axes;
    bool checks;
    float within;
    Vector centre, shift;
};

// Writes two little-endian words for each height, which are its `Extremes`.
ALWAYS_INLINE void pack(Floats heights, const Extremes offsets, std::uint32_t* words) {
    const Ints steps =
        convert<Ints>(greater(all(1.5f), lesser(all(2 * NONE - 0.5f), heights * STEPS + (NONE + 0.5f)))) - NONE;
    const auto word = [](Ints low, Ints high) { return (Words(low) & 0xffff) | Words(high) << 16; };
    const Words first = word(steps, offsets.least[1] - steps), second = word(offsets.least[2] - steps, -steps);
    store(words, zipped<0>(first, second)), store(words + WIDTH, zipped<1>(first, second));
}

inline void lower(Extremes& cell, const std::uint32_t* words) {
    using Four = std::int16_t __attribute__((vector_size(8)));
    const Four least = lesser(load_as<Four>(&cell), load_as<Four>(words));
    std::memcpy(&cell, &least, sizeof cell);
}

// A block's points, which have yet to lower their cells' extremes.
struct Pending {
    alignas(64) std::uint32_t cells[BLOCK], words[2 * BLOCK];
    bool waits = false;  // for the next block, which must be whole

    // Applies WIDTH more points, after `done` of them.
    ALWAYS_INLINE void apply_part(size_t done, Extremes* extremes) const {
        for (size_t k = 0; k < WIDTH; ++k) {
            const size_t i = interleaved(done) + interleaved(k);
            lower(extremes[cells[i]], words + 2 * i);
        }
    }
};

void unpack(const Extremes* cells, size_t count, std::int32_t headroom, float* lowest, float* tops) {
    const Extremes offsets = offsets_for(headroom);
    const auto low_half = [](Words word) { return Ints(word << 16) >> 16; };
    for (size_t i = 0; i < count; i += WIDTH) {
        const Words some = load_as<Words>(cells + i), more = load_as<Words>(cells + i + WIDTH / 2);
        const Words first = slice<0, 2>(some, more), second = slice<1, 2>(some, more);
        const Ints low = low_half(first), under_one = low_half(std::uint32_t(offsets.least[1]) - (first >> 16));
        const Ints under_two = low_half(std::uint32_t(offsets.least[2]) - second), highest = -(Ints(second) >> 16);
        const Ints top = 2 * low < headroom ? under_one : 2 * low < 3 * headroom ? under_two : highest;
        store(lowest + i, low == NONE ? all(INFINITE) : convert<Floats>(low) * (1 / STEPS));
        store(tops + i, low == NONE ? all(INFINITE) : convert<Floats>(top) * (1 / STEPS));
    }
}

}  // namespace

template <typename T>
void bin(const Cloud<T> cloud, const Placement& placement, const Grid grid, float headroom, std::uint32_t* places,
         float* heights, float* lowest, float* tops) {
    require(headroom > 0 && headroom < 20, "headroom must be between 0 and 20");
    const size_t cells = grid.side * grid.side;
    const auto limit = std::int32_t(headroom * STEPS);
    const Buffer<Extremes> buffer(cells, {{NONE, NONE, NONE, NONE}});
    Extremes* extremes = buffer;
    const Turn turn(placement);
    const Extremes offsets = offsets_for(limit);
    alignas(64) float along[BLOCK], across[BLOCK], density[BLOCK];
    Pending pending;
    // Three loops, because one would be too long a chain for the processor to overlap its steps. While the first
    // waits for its sums, it applies the block before.
    for (size_t first = 0; first < cloud.count; first += BLOCK) {
        const size_t size = lesser(BLOCK, cloud.count - first);
        cloud.for_each_batch(first, first + size, [&](size_t start, const Batch<T>& batch) {
            const auto [x, y, height] = turn(batch);
            store(along + (start - first), x), store(across + (start - first), y), store(heights + start, height);
            prefetch(heights + start, BLOCK), cloud.ask_for(start + BLOCK);
            if (pending.waits) pending.apply_part(start - first, extremes);
        });
        for (size_t i = 0; i < size; i += WIDTH) {
            store(density + i, grid.density_at(load(along + i), load(across + i)));
            pack(load(heights + first + i), offsets, pending.words + 2 * i);
        }
        for (size_t i = 0; i < size; i += WIDTH) {
            const Words place =
                grid.place_at(load(along + i) * load(density + i), load(across + i) * load(density + i));
            store(places + first + i, place), store(pending.cells + i, cell_of(place, std::uint32_t(grid.side)));
            prefetch(places + first + i, BLOCK);
        }
        pending.waits = first + 2 * BLOCK <= cloud.count;
        if (!pending.waits)
            for (size_t i = 0; i < size; ++i) lower(extremes[pending.cells[i]], pending.words + 2 * i);
    }
    // Only invalid points fall in the corner.
    extremes[0] = {{NONE, NONE, NONE, NONE}};
    unpack(extremes, cells, limit, lowest, tops);
}

template void bin(Cloud<float>, const Placement&, Grid, float, std::uint32_t*, float*, float*, float*);
template void bin(Cloud<double>, const Placement&, Grid, float, std::uint32_t*, float*, float*, float*);

}  // namespace roadplane
