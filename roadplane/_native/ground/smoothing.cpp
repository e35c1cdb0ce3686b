#include "ground/smoothing.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

// Of weights, and of weighted residuals.
struct Sums {
    Floats weights, residuals;
};

// Down a column of a block.
template <size_t Block, bool Robust>
ALWAYS_INLINE Sums sum_rows(const float* level, const float* given, const float* prior, size_t side, float reach) {
    const float upward = 1 / reach, downward = -0.5f / reach;
    Sums sums = {};
    for (size_t row = 0; row < Block; ++row) {
        const Floats residual = load(level + row * side) - load(prior + row * side);
        Floats weight = load(given + row * side);
        if constexpr (Robust) {
            const Floats scaled = greater(residual * upward, residual * downward);
            const Floats inside = greater(Floats{}, 1 - scaled * scaled);
            weight *= inside * inside;
        }
        sums = row ? Sums{sums.weights + weight, sums.residuals + weight * residual} : Sums{weight, weight * residual};
    }
    return sums;
}

// Across WIDTH blocks, from the sums of their columns.
template <size_t Block>
ALWAYS_INLINE Sums sum_columns(const Sums* columns) {
    if constexpr (Block == 1) {
        return {columns->weights, columns->residuals};  // GCC would copy the whole in halves, and then wait
    } else {
        const auto in_pairs = [](Floats a, Floats b) { return slice<0, 2>(a, b) + slice<1, 2>(a, b); };
        const Sums a = sum_columns<Block / 2>(columns), b = sum_columns<Block / 2>(columns + Block / 2);
        return {in_pairs(a.weights, b.weights), in_pairs(a.residuals, b.residuals)};
    }
}

// How far the centre of the k-th cell of a block lies from the block's centre, in blocks.
template <size_t Block>
constexpr float from_centre(size_t k) {
    const float offset = (float(k) + 0.5f) / Block - 0.5f;
    return offset < 0 ? -offset : offset;
}

// Writes, for each lane in turn, that lane of value(first), value(first + Block / Count), and so on.
template <size_t Block, size_t Count = Block, typename Value>
ALWAYS_INLINE void interleave(Value value, size_t first, Floats* out) {
    if constexpr (Count == 1) {
        *out = value(first);
    } else {
        Floats even[Count / 2], odd[Count / 2];
        interleave<Block, Count / 2>(value, first, even),
            interleave<Block, Count / 2>(value, first + Block / Count, odd);
        for (size_t k = 0; k < Count / 2; ++k)
            out[2 * k] = zipped<0>(even[k], odd[k]), out[2 * k + 1] = zipped<1>(even[k], odd[k]);
    }
}

// Works down the grid one row of blocks at a time, keeping only the three rows that a blur needs.
// A row of the surface changes two steps after it was last read.
template <size_t Block>
class Smoother {
public:
    Smoother(const Weighted& cells, const Scale& scale, bool beyond, float* surface)
        : cells(cells), scale(scale), beyond(beyond), surface(surface) {}

    void run() {
        for (size_t row = 0; row < blocks + 2; ++row) {
            if (row <= blocks) scale.reach < INFINITE ? gather<true>(row) : gather<false>(row);
            if (row >= 1 && row <= blocks) average(row - 1);
            if (row >= 2) apply(row - 2);
        }
    }

private:
    const Weighted cells;
    const Scale scale;
    const bool beyond;
    float* const surface;
    // A row of blocks is `vectors` long, and of cells Block times that.
    const size_t side = cells.spans.side, blocks = side / Block, vectors = (blocks + WIDTH - 1) / WIDTH;
    const Buffer<Sums> sums{(3 + Block) * vectors + 3, Sums{}};
    const Buffer<Floats> shifts{(3 * Block + 1) * vectors + 2, Floats{}};

    // Each ends in a vector of zeros.
    Sums* sums_of(size_t row) const { return sums + row % 3 * (vectors + 1); }
    Floats* shifts_of(size_t row) const { return shifts + row % 3 * Block * vectors; }
    Span changed_in(size_t row) const { return beyond ? Span{0, side} : cells.spans.of_row(row * Block); }

    template <bool Robust>
    void gather(size_t row) const {
        const Span span = row < blocks ? cells.spans.of_row(row * Block) : Span{0, 0};
        Sums *summed = sums_of(row), *columns = Block == 1 ? summed : sums + 3 * (vectors + 1);
        // Copies, which no store can change.
        const size_t width = side, start = row * Block * width;
        const float *levels = cells.levels + start, *weights = cells.weights + start, *prior = surface + start;
        const float reach = scale.reach;
        for (size_t i = 0; i < width; i += WIDTH)
            columns[i / WIDTH] = i - span.first < span.last - span.first
                                     ? sum_rows<Block, Robust>(levels + i, weights + i, prior + i, width, reach)
                                     : Sums{};
        if constexpr (Block > 1)
            for (size_t j = 0; j < vectors; ++j) summed[j] = sum_columns<Block>(columns + j * Block);
    }

    // Blurs with (1, 2, 1) each way, divides, and interpolates to one value a column.
    void average(size_t row) const {
        const Sums *above = sums_of(row + 2), *own = sums_of(row), *below = sums_of(row + 1);
        const auto down = [=](size_t j) {
            return Sums{above[j].weights + 2 * own[j].weights + below[j].weights,
                        above[j].residuals + 2 * own[j].residuals + below[j].residuals};
        };
        const size_t count = vectors;
        const float inertia = 16 * scale.inertia;
        Floats *spread = shifts_of(row), *means = Block == 1 ? spread : shifts + 3 * Block * count;
        Sums before = {}, at = down(0);
        for (size_t j = 0; j < count; ++j) {
            const Sums after = down(j + 1);
            means[j] = blurred(before.residuals, at.residuals, after.residuals) /
                       (blurred(before.weights, at.weights, after.weights) + inertia);
            before = at, at = after;
        }
        if constexpr (Block > 1)
            for (size_t j = 0; j < count; ++j) {
                // Beyond the outermost centres, nothing changes.
                const Ints block = lane_numbers() + std::int32_t(j * WIDTH);
                const Floats mean = means[j];
                const Floats back = block > 0 ? slice<WIDTH - 1, 1>(means[j - (j > 0)], mean) - mean : 0;
                const Floats on = block < std::int32_t(blocks - 1) ? slice<1, 1>(mean, means[j + 1]) - mean : 0;
                const auto value = [=](size_t k) { return mean + from_centre<Block>(k) * (2 * k < Block ? back : on); };
                interleave<Block>(value, 0, spread + j * Block);
            }
    }

    void apply(size_t row) const {
        const Span span = changed_in(row);
        const Floats *above = shifts_of(row - (row > 0)), *own = shifts_of(row);
        const Floats* below = shifts_of(lesser(row + 1, blocks - 1));
        const size_t width = side;
        float* const first = surface + row * Block * width;
        for (size_t i = span.first; i < span.last; i += WIDTH) {
            const Floats shift = own[i / WIDTH], up = above[i / WIDTH] - shift, down = below[i / WIDTH] - shift;
            for (size_t k = 0; k < Block; ++k) {
                const Floats own_shift =
                    Block == 1 ? shift : shift + from_centre<Block>(k) * (2 * k < Block ? up : down);
                store(first + k * width + i, load(first + k * width + i) + own_shift);
            }
        }
    }
};

template <size_t Block>
void smooth_in_blocks(const Weighted& cells, const Scale& scale, bool beyond, float* surface) {
    Smoother<Block>(cells, scale, beyond, surface).run();
}

}  // namespace

void smooth(const Weighted& cells, const Scale& scale, size_t least_beyond, float* surface) {
    const size_t block = scale.block;
    const auto in_blocks = block == 1    ? smooth_in_blocks<1>
                           : block == 2  ? smooth_in_blocks<2>
                           : block == 4  ? smooth_in_blocks<4>
                           : block == 8  ? smooth_in_blocks<8>
                           : block == 16 ? smooth_in_blocks<16>
                                         : nullptr;
    require(in_blocks, "a block must be 1, 2, 4, 8 or 16 cells wide");
    in_blocks(cells, scale, block >= least_beyond, surface);
}

}  // namespace roadplane
