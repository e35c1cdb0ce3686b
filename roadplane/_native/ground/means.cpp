#include "ground/means.hpp"

#include "buffers.hpp"

namespace roadplane {

void average_ground(const ScoredPoints& points, const float* heights, float* seen, float* mean_scores,
                    float* mean_heights) {
    const size_t cells = points.binned.side * points.binned.side;
    // Four to a cell, so that one instruction adds a point.
    const Buffer<float> buffer(4 * cells, 0.0f);
    float* sums = buffer;
    points.binned.for_each_block([&](size_t start, size_t size, const std::uint32_t* cell) {
        const std::uint8_t* label = points.labels + start;
        if (!any_ground(label, size)) return;
        alignas(32) float terms[4 * BLOCK];
        for (size_t i = 0; i < size; ++i) {
            const float score = points.scores[start + i], height = heights[start + i];
            const auto if_ground = [=](float value) {
                return same_bits<float>(same_bits<std::int32_t>(value) & -std::int32_t(is_ground(label[i])));
            };
            terms[4 * i] = if_ground(1), terms[4 * i + 1] = if_ground(score);
            terms[4 * i + 2] = terms[4 * i + 3] = if_ground(height);
        }
        for_each_interleaved(size, [&](size_t i) {
            float *sum = sums + 4 * size_t(cell[i]), total[4];
            for (size_t k = 0; k < 4; ++k) total[k] = sum[k] + terms[4 * i + k];
            std::copy_n(total, 4, sum);
        });
    });
    for (size_t i = 0; i < cells; ++i) {
        const float count = sums[4 * i], share = 1 / greater(count, 1.0f);
        seen[i] = lesser(count, 1.0f);
        mean_scores[i] = sums[4 * i + 1] * share, mean_heights[i] = sums[4 * i + 2] * share;
    }
}

}  // namespace roadplane
