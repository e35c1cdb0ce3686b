#include "road/answers.hpp"

namespace roadplane {

void score_points(const Binned& points, const std::uint8_t* labels, const std::uint8_t* answers, std::uint8_t* split,
                  float* scores) {
    static const auto chances = [] {
        std::array<float, 256> table;
        for (int answer = 0; answer < 256; ++answer)
            table[answer] = float(1 / (1 + std::exp((LEAST_ROAD - 0.5 - answer) / STEPS_OF_ODDS)));
        return table;
    }();
    const size_t side = points.side;
    for (size_t start = 0; start < points.count; start += BLOCK) {
        const size_t size = lesser(BLOCK, points.count - start);
        const std::uint8_t* __restrict label = labels + start;
        const std::uint32_t* place = points.places + start;
        std::uint8_t* __restrict result = split + start;
        float* __restrict score = scores + start;
        if (!std::memchr(label, 1, size)) {
            std::copy_n(label, size, result), std::fill_n(score, size, 0.0f);
            continue;
        }
        alignas(32) std::int32_t at[BLOCK];
        alignas(32) float own[BLOCK];
        for (size_t i = 0; i < size; ++i) at[i] = HalfCell(place[i], side).answer();
        for (size_t i = 0; i < size; ++i) own[i] = chances[answers[at[i]]];
        for (size_t i = 0; i < size; ++i) {
            const bool ground = label[i] == 1;
            const float chance = own[i];
            score[i] = ground ? chance : 0.0f;
            result[i] = std::uint8_t(label[i] + (ground & (chance < 0.5f)));
        }
    }
}

void list_cells(const GroundCells& cells, const Grid& grid, float* rows, std::int32_t* __restrict half_cells) {
    const size_t count = cells.count;
    const std::int32_t* number = cells.numbers;
    float* __restrict x = rows, * __restrict y = rows + count;
    const Grid shape = grid;
    for (size_t i = 0; i < count; ++i) {
        const std::int32_t row = number[i] / WINDOW, column = number[i] % WINDOW;
        const float width = shape.width_at(cells_out(row, column));
        x[i] = width * from_middle(column), y[i] = width * from_middle(row);
        half_cells[i] = answer_at(2 * row, 2 * column);
    }
    std::copy_n(cells.heights.data(), count, rows + 2 * count),
        std::copy_n(cells.points.data(), count, rows + 3 * count);
}

size_t keep_road(size_t count, const float* rows, const std::int32_t* half_cells, const std::uint8_t* answers,
                 Nearby nearby, float* kept) {
    std::copy_n(rows, 3 * count, kept);
    const float *x = rows, *y = rows + count, *z = rows + 2 * count, *points = rows + 3 * count;
    size_t found = 0;
    for (size_t i = 0; i < count; ++i) {
        const std::uint32_t at = lesser<std::uint32_t>(half_cells[i], ANSWERS - 1);
        const float range = std::sqrt(x[i] * x[i] + y[i] * y[i]);
        const int keep = (answers[at] >= LEAST_ROAD) & (range < nearby.reach) &
                         (std::abs(z[i]) < nearby.band + nearby.slope * range);
        kept[3 * count + i] = points[i] * float(keep), found += keep;
    }
    return found;
}

}  // namespace roadplane
