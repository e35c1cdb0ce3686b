#include "scan/smoothing.hpp"

namespace roadplane {
namespace {

struct Job {
    size_t side;
    const float *level, *given, *prior;
    size_t prior_stride;  // 0 where one row stands for all
    float reach, inertia;
    float* out;
};

// Sums a block's rows of weights and weighted residuals, column by column.
template <size_t Rows, bool Robust>
void sum_rows(const Job job, size_t first, float* __restrict weights, float* __restrict residuals) {
    const float upward = 1 / job.reach, downward = -0.5f / job.reach;
    const float *level = job.level + first * job.side, *given = job.given + first * job.side;
    const float* prior = job.prior + first * job.prior_stride;
    for (size_t i = 0; i < job.side; ++i) {
        float weight_sum = 0, residual_sum = 0;
        for (size_t row = 0; row < Rows; ++row) {
            const float residual = level[row * job.side + i] - prior[row * job.prior_stride + i];
            float weight = given[row * job.side + i];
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
    for (size_t j = 0; j < blocks; ++j) {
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

// Interpolates one value a block, stored from padded[1] on, to one a column.
template <size_t Block>
void spread_row(float* padded, size_t blocks, float* __restrict out) {
    padded[0] = padded[1], padded[blocks + 1] = padded[blocks];
    for (size_t j = 0; j < blocks; ++j)
        for (size_t k = 0; k < Block; ++k) {
            const float own = padded[j + 1], other = padded[2 * k < Block ? j : j + 2];
            out[j * Block + k] = own + from_centre<Block>(k) * (other - own);
        }
}

// Works down the grid one row of blocks at a time, keeping only the three rows that a blur needs.
template <size_t Block>
void smooth_in_blocks(const Job job) {
    // More rows at once would not fit the registers.
    constexpr size_t AT_ONCE = Block < 4 ? Block : 4;
    const size_t side = job.side, blocks = side / Block, padded = blocks + 2;
    std::vector<float> columns(4 * side), sums(6 * padded), blurred(2 * padded), means(padded), shifts(3 * side);
    const auto sums_of = [&](size_t row) { return sums.data() + row % 3 * 2 * padded; };
    const auto shifts_of = [&](size_t row) { return shifts.data() + row % 3 * side; };
    const auto summed = job.reach < INFINITE ? sum_rows<AT_ONCE, true> : sum_rows<AT_ONCE, false>;

    const auto gather = [&](size_t row) {
        float *weights = sums_of(row) + 1, *residuals = weights + padded;
        if (row == blocks) return void(std::fill_n(sums_of(row), 2 * padded, 0.0f));
        if constexpr (Block == 1) return summed(job, row, weights, residuals);
        float *all = columns.data(), *more = all + 2 * side;
        summed(job, row * Block, all, all + side);
        for (size_t done = AT_ONCE; done < Block; done += AT_ONCE) {
            summed(job, row * Block + done, more, more + side);
            for (size_t i = 0; i < 2 * side; ++i) all[i] += more[i];
        }
        sum_columns<Block>(all, blocks, weights), sum_columns<Block>(all + side, blocks, residuals);
    };
    // Blurs with (1, 2, 1) each way, and divides.
    const auto average = [&](size_t row) {
        const float *before = sums_of(row + 2), *own = sums_of(row), *after = sums_of(row + 1);
        float* __restrict down = blurred.data(), * __restrict mean = Block == 1 ? shifts_of(row) : means.data() + 1;
        for (size_t j = 0; j < 2 * padded; ++j) down[j] = before[j] + 2 * own[j] + after[j];
        const auto across = [=](size_t j) { return down[j] + 2 * down[j + 1] + down[j + 2]; };
        for (size_t j = 0; j < blocks; ++j) mean[j] = across(padded + j) / (across(j) + 16 * job.inertia);
        if constexpr (Block > 1) spread_row<Block>(means.data(), blocks, shifts_of(row));
    };
    const auto apply = [&](size_t row) {
        for (size_t k = 0; k < Block; ++k) {
            const size_t neighbour = 2 * k < Block ? row - (row > 0) : lesser(row + 1, blocks - 1), y = row * Block + k;
            const float *own = shifts_of(row), *other = shifts_of(neighbour), *prior = job.prior + y * job.prior_stride;
            const float share = from_centre<Block>(k);
            float* __restrict out = job.out + y * side;
            for (size_t i = 0; i < side; ++i)
                out[i] = prior[i] + (Block == 1 ? own[i] : own[i] + share * (other[i] - own[i]));
        }
    };
    for (size_t row = 0; row < blocks + 2; ++row) {
        if (row <= blocks) gather(row);
        if (row >= 1 && row <= blocks) average(row - 1);
        if (row >= 2) apply(row - 2);
    }
}

}  // namespace

void smooth(size_t side, const float* levels, const float* weights, const float* prior, const SmoothingOptions& options,
            float* out) {
    const size_t block = options.block;
    const auto in_blocks = block == 1    ? smooth_in_blocks<1>
                           : block == 2  ? smooth_in_blocks<2>
                           : block == 4  ? smooth_in_blocks<4>
                           : block == 8  ? smooth_in_blocks<8>
                           : block == 16 ? smooth_in_blocks<16>
                                         : nullptr;
    require(in_blocks && side > 0 && side % block == 0, "block must be 1, 2, 4, 8 or 16, and divide the side");
    const std::vector<float> zeros(prior ? 0 : side);
    in_blocks(
        {side, levels, weights, prior ? prior : zeros.data(), prior ? side : 0, options.reach, options.inertia, out});
}

void smooth(size_t side, const float* levels, const float* weights, const float* prior,
            const std::vector<SmoothingOptions>& scales, float* spare, float* out) {
    require(!scales.empty(), "a surface needs a scale");
    size_t left = scales.size();
    for (const SmoothingOptions& scale : scales) {
        float* next = left-- % 2 ? out : spare;
        smooth(side, levels, weights, prior, scale, next);
        prior = next;
    }
}

}  // namespace roadplane
