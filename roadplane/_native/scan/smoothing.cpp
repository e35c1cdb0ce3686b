#include "scan/smoothing.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

// Sums some rows of weights and weighted residuals, column by column.
template <size_t Rows, bool Robust>
void sum_rows(const float* level, const float* given, const float* prior, size_t side, size_t count, float reach,
              float* __restrict weights, float* __restrict residuals) {
    const float upward = 1 / reach, downward = -0.5f / reach;
    for (size_t i = 0; i < count; ++i) {  // vectorised
        float weight_sum = 0, residual_sum = 0;
        for (size_t row = 0; row < Rows; ++row) {
            const float residual = level[row * side + i] - prior[row * side + i];
            float weight = given[row * side + i];
            if constexpr (Robust) {
                const float scaled = greater(residual * upward, residual * downward);
                const float inside = greater(0.0f, 1 - scaled * scaled);
                weight *= inside * inside;
            }
            weight_sum = row ? weight_sum + weight : weight;
            residual_sum = row ? residual_sum + weight * residual : weight * residual;
        }
        weights[i] = weight_sum, residuals[i] = residual_sum;
    }
}

template <size_t Block>
void sum_columns(const float* columns, size_t blocks, float* __restrict out) {
    for (size_t j = 0; j < blocks; ++j) {  // vectorised
        float total = columns[j * Block];
        for (size_t k = 1; k < Block; ++k) total += columns[j * Block + k];
        out[j] = total;
    }
}

// How far the centre of the k-th cell of a block lies from the block's centre, in blocks.
template <size_t Block>
float from_centre(size_t k) {
    return std::abs((float(k) + 0.5f) / Block - 0.5f);
}

// Interpolates one value a block, with one more before and after, to one a column.
template <size_t Block>
void spread_row(const float* means, size_t blocks, float* __restrict out) {
    for (size_t j = 0; j < blocks; ++j) {  // vectorised
        const float own = means[j], before = (means - 1)[j] - own, after = means[j + 1] - own;
        for (size_t k = 0; k < Block; ++k)
            out[j * Block + k] = own + from_centre<Block>(k) * (2 * k < Block ? before : after);
    }
}

// Works down the grid one row of blocks at a time, keeping only the three rows that a blur needs.
// A row of the surface changes two steps after it was last read.
template <size_t Block>
void smooth_in_blocks(const Weighted& cells, const SmoothingOptions options, bool beyond, float* surface) {
    // More rows at once would not fit the registers.
    constexpr size_t AT_ONCE = Block < 4 ? Block : 4, PAD = 16;
    const size_t side = cells.spans.side, blocks = side / Block, padded = (blocks + 3 * PAD - 1) / PAD * PAD;
    const Buffer<float> scratch(7 * side + 9 * padded, 0);
    float *columns = scratch, *shifts = columns + 4 * side, *sums = shifts + 3 * side + PAD;
    float *blurred = sums + 6 * padded, *means = blurred + 2 * padded;
    const auto sums_of = [&](size_t row) { return sums + row % 3 * 2 * padded; };
    const auto shifts_of = [&](size_t row) { return shifts + row % 3 * side; };
    const auto changed_in = [&](size_t row) { return beyond ? Span{0, side} : cells.spans.of_row(row * Block); };
    const auto summed = options.reach < INFINITE ? sum_rows<AT_ONCE, true> : sum_rows<AT_ONCE, false>;

    const auto gather = [&](size_t row) {
        const Span span = row < blocks ? cells.spans.of_row(row * Block) : Span{0, 0};
        const Span stale = row < 3 ? Span{0, 0} : cells.spans.of_row((row - 3) * Block);
        if (stale.first < span.first || stale.last > span.last) std::fill_n(sums_of(row), padded + blocks, 0.0f);
        if (span.is_empty()) return;
        const size_t count = span.last - span.first;
        const auto sum_from = [&](size_t y, float* weights, float* residuals) {
            const size_t at = y * side + span.first;
            summed(cells.levels + at, cells.weights + at, surface + at, side, count, options.reach, weights, residuals);
        };
        float *weights = sums_of(row) + span.first / Block, *residuals = weights + padded;
        if constexpr (Block == 1) return sum_from(row, weights, residuals);
        float *all = columns, *more = all + 2 * side;
        sum_from(row * Block, all, all + count);
        for (size_t done = AT_ONCE; done < Block; done += AT_ONCE) {
            sum_from(row * Block + done, more, more + count);
            for (size_t i = 0; i < 2 * count; ++i) all[i] += more[i];
        }
        sum_columns<Block>(all, count / Block, weights), sum_columns<Block>(all + count, count / Block, residuals);
    };
    // Blurs with (1, 2, 1) each way, and divides. Whole vectors cost less than leaving out the last few values.
    const auto average = [&](size_t row) {
        const Span span = changed_in(row).with(changed_in(row - (row > 0))).with(changed_in(row + 1));
        if (span.is_empty()) return;
        const size_t first = span.first / Block, count = (span.last - span.first) / Block;
        const size_t vectors = (count + 3 + PAD) / PAD * PAD;
        for (const size_t part : {size_t(0), padded}) {
            const float *before = sums_of(row + 2) + part + first - 2, *own = sums_of(row) + part + first - 2;
            const float* after = sums_of(row + 1) + part + first - 2;
            float* __restrict down = blurred + part - PAD;
            for (size_t j = 0; j < vectors; ++j) down[j] = before[j] + 2 * own[j] + after[j];
        }
        const auto across = [down = blurred - PAD](size_t j) { return down[j] + 2 * down[j + 1] + down[j + 2]; };
        float* __restrict mean = means - PAD;
        for (size_t j = 0; j < vectors; ++j) mean[j] = across(padded + j) / (across(j) + 16 * options.inertia);
        if (span.first == 0) mean[0] = mean[1];
        if (span.last == side) mean[count + 1] = mean[count];
        if constexpr (Block > 1)
            spread_row<Block>(mean + 1, count, shifts_of(row) + span.first);
        else
            std::copy_n(mean + 1, count, shifts_of(row) + span.first);
    };
    const auto apply = [&](size_t row) {
        const Span span = changed_in(row);
        for (size_t k = 0; k < Block; ++k) {
            const size_t neighbour = 2 * k < Block ? row - (row > 0) : lesser(row + 1, blocks - 1);
            const float *own = shifts_of(row), *other = shifts_of(neighbour), share = from_centre<Block>(k);
            float* __restrict out = surface + (row * Block + k) * side;
            for (size_t i = span.first; i < span.last; ++i)
                out[i] += Block == 1 ? own[i] : own[i] + share * (other[i] - own[i]);
        }
    };
    for (size_t row = 0; row < blocks + 2; ++row) {
        if (row <= blocks) gather(row);
        if (row >= 1 && row <= blocks) average(row - 1);
        if (row >= 2) apply(row - 2);
    }
}

}  // namespace

void smooth(const Weighted& cells, const SmoothingOptions& options, size_t least_beyond, float* surface) {
    const size_t block = options.block, side = cells.spans.side;
    const auto in_blocks = block == 1    ? smooth_in_blocks<1>
                           : block == 2  ? smooth_in_blocks<2>
                           : block == 4  ? smooth_in_blocks<4>
                           : block == 8  ? smooth_in_blocks<8>
                           : block == 16 ? smooth_in_blocks<16>
                                         : nullptr;
    require(in_blocks && side > 0 && side % block == 0, "block must be 1, 2, 4, 8 or 16, and divide the side");
    in_blocks(cells, options, block >= least_beyond, surface);
}

}  // namespace roadplane
