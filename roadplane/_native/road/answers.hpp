// From the network's answers back to points and cells.
#pragma once

#include "road/convolution.hpp"
#include "road/inputs.hpp"

namespace roadplane {

// An answer is the log odds of road, in so many steps to 1, about the middle of an activation's range.
constexpr float STEPS_OF_ODDS = 8;
constexpr int LEAST_ROAD = (MOST_ACTIVATION + 1) / 2;

// Gives ground its half cell's score, and label 2 unless that is over a half. Other points score 0.
void score_points(const Binned& points, const std::uint8_t* labels, const std::uint8_t* answers, std::uint8_t* split,
                  float* scores);

// Writes rows of x, y, height and count of points, and one half cell of each.
void list_cells(const GroundCells& cells, const Grid& grid, float* rows, std::int32_t* half_cells);

// Within `reach` of the grid's middle, and nearer to its plane than `band` plus `slope` times the range.
struct Nearby {
    float reach, band, slope;
};

// Copies the rows, with a count of 0 unless a cell is road and nearby. Returns how many are.
size_t keep_road(size_t count, const float* rows, const std::int32_t* half_cells, const std::uint8_t* answers,
                 Nearby nearby, float* kept);

}  // namespace roadplane
