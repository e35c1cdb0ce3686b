#include "road/inputs.hpp"

namespace roadplane {
namespace {

enum Channel { POINTS, STEP, RISE, HEIGHT, ROUGHNESS, BRIGHTNESS, OBSTACLE, RANGE };

constexpr int CELLS = WINDOW * WINDOW;
// Metres over the surface: from the first a cell holds an obstacle, and from the second only an overhang.
constexpr float LOWEST_OBSTACLE = 0.1f, OVERHANG = 2.5f;
// The weight, in cells, of all the ground's intensity beside that of one ring.
constexpr float RING_PRIOR = 3;
// To a unit, in a ring's mean.
constexpr float RING_STEPS = 512;
// A constant intensity, averaged in float32, varies by less than this share.
constexpr float ROUNDING = 1e-4f;

// NaN, which only absurd input gives, becomes the least.
std::int32_t squash(float value, float scale) {
    const float share = lesser(1.0f, greater(-1.0f, value / (std::abs(value) + scale)));
    return std::int32_t(share * MOST_INPUT + (MOST_INPUT + 1.5f)) - (MOST_INPUT + 1);
}

// Adds each ground point's 1, height, height squared and intensity to its cell, and the others' to spare cells.
void sum_ground(const LabelledPoints& points, float* sums) {
    const std::uint32_t* places = points.binned.places;
    const size_t count = points.binned.count, side = points.binned.side;
    for (size_t start = 0; start < count; start += BLOCK) {
        const size_t size = lesser(BLOCK, count - start);
        const std::uint8_t* label = points.labels + start;
        if (!std::memchr(label, 1, size)) continue;
        alignas(32) std::int32_t cell[BLOCK];
        alignas(32) float terms[4 * BLOCK];
        for (int i = 0; i < int(size); ++i) {
            const HalfCell at(places[start + i], side);
            cell[i] = (at.inside() & (label[i] == 1)) ? at.cell() : CELLS + (i >> 6);
        }
        const float *height = points.heights + start, *intensity = points.intensities + start;
        for (size_t i = 0; i < size; ++i) {
            const float above = height[i], shine = intensity[i];
            terms[4 * i] = 1, terms[4 * i + 1] = above, terms[4 * i + 2] = above * above;
            terms[4 * i + 3] = std::abs(shine) < FARTHEST ? shine : 0.0f;
        }
        const auto add = [&](size_t i) {
            float *sum = sums + 4 * size_t(cell[i]), total[4];
            for (size_t k = 0; k < 4; ++k) total[k] = sum[k] + terms[4 * i + k];
            std::copy_n(total, 4, sum);
        };
        for_each_interleaved(size, add, [=](size_t i) { prefetch(intensity, std::int64_t(BLOCK + i)); });
    }
}

// Each cell's height over the mean of the ground in the 3 by 3 cells about it, and in the 9 by 9.
void measure_relief(const GroundCells& cells, float* step, float* rise) {
    // A field holds a weight and a weighted height for each cell, with empty cells all round.
    constexpr int MARGIN = 4, ROW = 2 * (WINDOW + MARGIN), FIRST = MARGIN * (ROW + 2), SIZE = WINDOW * ROW + 2 * FIRST;
    const Buffer<float> field(SIZE, 0.0f);
    const Buffer<std::int32_t> at(cells.count);
    for (size_t i = 0; i < cells.count; ++i)
        at[i] = FIRST + 2 * (cells.numbers[i] + cells.numbers[i] / WINDOW * MARGIN);
    for (size_t i = 0; i < cells.count; ++i) field[at[i]] = 1, field[at[i] + 1] = cells.heights[i];
    // In place, each sum lands on its first term, so the field slides back by `gap` at each pass.
    int slid = 0;
    const auto sum_of_three = [&, value = field.data()](auto gap) {
        for (int i = 0; i < SIZE - 2 * gap; ++i) value[i] += value[i + gap] + value[i + 2 * gap];
        slid += gap;
    };
    const auto over_the_mean = [&](float* excess) {
        const float* sums = field.data();
        for (size_t i = 0; i < cells.count; ++i)
            excess[i] = cells.heights[i] - sums[at[i] - slid + 1] / sums[at[i] - slid];
    };
    sum_of_three(std::integral_constant<int, 2>()), sum_of_three(std::integral_constant<int, ROW>());
    over_the_mean(step);
    sum_of_three(std::integral_constant<int, 6>()), sum_of_three(std::integral_constant<int, 3 * ROW>());
    over_the_mean(rise);
}

// What is measured over many cells moves in steps of under 1%. Otherwise one point more would round all the cells
// anew, and where the network is unsure its answer would change.
float in_steps(float positive) {
    return same_bits<float>((same_bits<std::uint32_t>(positive) & 0xffff0000u) | 0x8000u);
}

// Against the ground at the same range, since each beam has its own gain, and in mean absolute deviations.
void measure_brightness(const GroundCells& cells, float* __restrict brightness) {
    const size_t count = cells.count;
    const float *intensity = cells.intensity, share = 1 / float(count);
    std::int32_t bits = 1;
    for (size_t i = 0; i < count; ++i) bits = greater(bits, same_bits<std::int32_t>(std::abs(intensity[i])));
    const float most = same_bits<float>(bits),
                total = sum_in_lanes<float>(count, [=](size_t i) { return std::abs(intensity[i]); });
    const float usual = most * in_steps(share * total / most);
    const Buffer<std::int32_t> ring(count);
    // Squashed first, or a few reflective markings would set the scale.
    for (size_t i = 0; i < count; ++i) brightness[i] = intensity[i] / (std::abs(intensity[i]) + usual + 1e-30f);
    for (size_t i = 0; i < count; ++i)
        ring[i] = std::int32_t(cells_out(cells.numbers[i] / WINDOW, cells.numbers[i] % WINDOW));
    const float mean = share * sum_in_lanes<float>(count, [=](size_t i) { return brightness[i]; });
    const float spread = share * sum_in_lanes<float>(count, [=](size_t i) { return std::abs(brightness[i] - mean); });
    float sums[WINDOW] = {}, weights[WINDOW] = {};
    for (size_t i = 0; i < count; ++i) sums[ring[i]] += brightness[i] - mean, weights[ring[i]] += 1;
    for (int i = 0; i < WINDOW; ++i)
        sums[i] = std::floor((mean + sums[i] / (weights[i] + RING_PRIOR)) * RING_STEPS + 0.5f) / RING_STEPS;
    for (size_t i = 0; i < count; ++i) brightness[i] -= sums[ring[i]];
    const float deviation = share * sum_in_lanes<float>(count, [=](size_t i) { return std::abs(brightness[i]); });
    const float gain = spread > ROUNDING ? 1 / in_steps(deviation) : 0;
    for (size_t i = 0; i < count; ++i) brightness[i] *= gain;
}

// The channels that every cell has, with 0 in the others.
void write_surroundings(const Grid& grid, const float* surface, const float* tops,
                        const std::array<float, CHANNELS>& scales, std::int8_t* inputs) {
    const int side = int(grid.side), margin = (side - WINDOW) / 2;
    const int first = greater(0, -margin), last = WINDOW - first;
    const float obstacle_scale = scales[OBSTACLE], range_scale = scales[RANGE] / grid.cell;
    // A cell's last two channels are the upper half of its second little-endian word. Mirrored rows share ranges.
    static_assert(CHANNELS == 8 && OBSTACLE == 6 && RANGE == 7);
    for (int upper = 0; upper < WINDOW / 2; ++upper) {
        std::uint32_t range[WINDOW];
        for (int column = 0; column < WINDOW; ++column) range[column] = squash(cells_out(upper, column), range_scale);
        for (const int row : {upper, WINDOW - 1 - upper}) {
            std::uint32_t obstacle[WINDOW] = {}, words[2 * WINDOW];
            const int start = (row + margin) * side + margin, end = upper < first ? first : last;
            for (int column = first; column < end; ++column) {
                const float top = tops[start + column] - surface[start + column];
                const float standing = ((top > LOWEST_OBSTACLE) & (top < OVERHANG)) ? top - LOWEST_OBSTACLE : 0.0f;
                obstacle[column] = squash(standing, obstacle_scale);
            }
            for (int column = 0; column < WINDOW; ++column)
                words[2 * column] = 0, words[2 * column + 1] = obstacle[column] << 16 | range[column] << 24;
            std::memcpy(inputs + row * WINDOW * CHANNELS, words, sizeof words);
        }
    }
}

}  // namespace

void gather_ground(const LabelledPoints& points, const float* surface, GroundCells& cells) {
    const Buffer<float> sums(4 * (CELLS + BLOCK / 64), 0.0f);
    sum_ground(points, sums);
    size_t count = 0;
    for (int cell = 0; cell < CELLS; ++cell) cells.numbers[count] = cell, count += sums[4 * cell] > 0;
    cells.count = count;
    const int side = int(points.binned.side), margin = (side - WINDOW) / 2;
    for (size_t i = 0; i < count; ++i) {
        const int cell = cells.numbers[i], whole = (cell / WINDOW + margin) * side + cell % WINDOW + margin;
        const float *sum = sums + 4 * cell, share = 1 / sum[0], mean = sum[1] * share;
        cells.points[i] = sum[0], cells.intensity[i] = sum[3] * share;
        cells.heights[i] = mean + surface[lesser(greater(whole, 0), side * side - 1)];
        cells.roughness[i] = std::sqrt(greater(0.0f, sum[2] * share - mean * mean));
    }
}

void write_inputs(const GroundCells& cells, const Grid& grid, const float* surface, const float* tops,
                  const std::array<float, CHANNELS>& scales, std::int8_t* inputs) {
    write_surroundings(grid, surface, tops, scales, inputs);
    const size_t count = cells.count;
    if (!count) return;
    const Buffer<float> step(count), rise(count), brightness(count);
    measure_relief(cells, step, rise);
    measure_brightness(cells, brightness);
    const float* values[] = {cells.points, step, rise, cells.heights, cells.roughness, brightness};
    const Buffer<std::int8_t> squashed(count);
    for (int channel = POINTS; channel <= BRIGHTNESS; ++channel) {
        const float *value = values[channel], scale = scales[channel];
        std::int8_t* __restrict to = squashed;
        const std::int32_t* number = cells.numbers;
        for (size_t i = 0; i < count; ++i) to[i] = std::int8_t(squash(value[i], scale));
        for (size_t i = 0; i < count; ++i) inputs[number[i] * CHANNELS + channel] = to[i];
    }
}

}  // namespace roadplane
