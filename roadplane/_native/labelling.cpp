// The passes that sum the ground's points by cell, and split them.
#include "arrays.hpp"
#include "scan/blocks.hpp"

namespace roadplane {
namespace {

bool any_ground(const std::uint8_t* label, size_t count) {
    return std::memchr(label, 1, count) != nullptr;
}

using Column = nb::ndarray<const float, nb::ndim<1>, nb::device::cpu>;

inline void ground_terms(const float* ground, const float* height, const float* intensity, std::int64_t stride,
                         std::int64_t count, float* __restrict terms) {
    for (std::int64_t i = 0; i < count; ++i) {
        const float above = height[i], shine = intensity[i * stride], counted = ground[i] > 0 ? above : 0.0f;
        terms[4 * i] = ground[i], terms[4 * i + 1] = counted, terms[4 * i + 2] = counted * counted;
        terms[4 * i + 3] = ground[i] * (std::abs(shine) < FARTHEST ? shine : 0.0f);
    }
}

Output<float> sum_ground(Array<const std::uint32_t, 1> cells, Array<const float, 1> heights,
                         Array<const std::uint8_t, 1> labels, Column intensities, size_t side) {
    const Binned points{cells.data(), cells.size(), side};
    require(heights.size() == points.count && side > 0, "each point needs a height");
    require(labels.size() == points.count && intensities.size() == points.count, "each point needs all its values");
    auto sums = allocate<float>(side, side, 4);
    nb::gil_scoped_release released;
    std::fill_n(sums.data(), sums.size(), 0.0f);
    const std::int64_t stride = intensities.stride(0);
    points.for_each_block([&](size_t start, size_t size, const std::uint32_t* cell) {
        const std::uint8_t* label = labels.data() + start;
        if (!any_ground(label, size)) return;
        const float *height = heights.data() + start, *first = intensities.data() + std::int64_t(start) * stride;
        alignas(32) float ground[BLOCK], terms[4 * BLOCK];
        for (size_t i = 0; i < size; ++i) ground[i] = float(std::int32_t(label[i] == 1));
        if (stride == 4)
            ground_terms(ground, height, first, 4, size, terms);
        else
            ground_terms(ground, height, first, stride, size, terms);
        float* all = sums.data();
        const float* next = start + 2 * BLOCK <= points.count ? first + std::int64_t(BLOCK) * stride : nullptr;
        for_each_interleaved(
            size,
            [&](size_t i) {
                float *sum = all + 4 * size_t(cell[i]), total[4];
                for (size_t k = 0; k < 4; ++k) total[k] = sum[k] + terms[4 * i + k];
                std::copy_n(total, 4, sum);
            },
            next, stride);
    });
    return sums;
}

Output<float> split_ground(Array<const std::uint32_t, 1> cells, Array<std::uint8_t, 1> labels, Field cell_scores) {
    const Binned points{cells.data(), cells.size(), square_side(cell_scores)};
    require(labels.size() == points.count && points.side > 0, "each point needs a label");
    auto scores = allocate<float>(points.count);
    nb::gil_scoped_release released;
    const float* of_cell = cell_scores.data();
    points.for_each_block([&](size_t start, size_t size, const std::uint32_t* cell) {
        float* __restrict score = scores.data() + start;
        std::uint8_t* __restrict label = labels.data() + start;
        if (!any_ground(label, size)) return void(std::fill_n(score, size, 0.0f));
        alignas(32) float own[BLOCK];
        for (size_t i = 0; i < size; ++i) own[i] = of_cell[cell[i]];
        for (size_t i = 0; i < size; ++i) {
            const bool ground = label[i] == 1;
            const float odds = own[i];
            score[i] = ground ? odds : 0.0f;
            label[i] += ground & !(odds > 0.5f);
        }
    });
    return scores;
}

}  // namespace

void bind_labelling(nb::module_& module) {
    module.def("sum_ground", &sum_ground, "cells"_a.noconvert(), "heights"_a.noconvert(), "labels"_a.noconvert(),
               "intensities"_a.noconvert(), "side"_a,
               "Each cell's sums of 1, height, height squared and intensity over its points of label 1.");
    module.def("split_ground", &split_ground, "cells"_a.noconvert(), "labels"_a.noconvert(),
               "cell_scores"_a.noconvert(),
               "Each point's score: its cell's for label 1, else 0. Label 1 becomes 2 unless that is over 0.5.");
}

}  // namespace roadplane
