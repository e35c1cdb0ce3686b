// What a result's points say about each cell of a grid.
#pragma once

#include "ground/blocks.hpp"

namespace roadplane {

struct ScoredPoints {
    Binned binned;
    const std::uint8_t* labels;
    const float* scores;
};

// Writes, for each cell: 1 if it holds ground, and that ground's mean score and mean height; all 0 if it holds none.
void average_ground(const ScoredPoints& points, const float* heights, float* seen, float* mean_scores,
                    float* mean_heights);

inline bool is_ground(std::uint8_t label) {
    return std::uint8_t(label - 1) < 2;
}

inline bool any_ground(const std::uint8_t* labels, size_t count) {
    std::uint8_t any = 0;
    for (size_t i = 0; i < count; ++i) any |= is_ground(labels[i]);
    return any;
}

}  // namespace roadplane
