#include "drive/contours.hpp"

#include <optional>
#include <utility>

#include "buffers.hpp"

namespace roadplane {
namespace {

constexpr float HALF = 0.5f;

// A vertex lies between a cell and the next in its row (twice the cell's index) or in its column (one more).
using Vertex = std::int32_t;
constexpr Vertex NONE = -1;

struct Seen {
    double column, row, away = INFINITE;
    float score;
};

// Across unseen cells a contour wanders, so the crossing is put between the nearest seen cell of each kind.
std::optional<Crossing> measure(const ScoreFields& fields, Vertex vertex, size_t contour) {
    const auto side = std::int32_t(fields.side), cell = vertex / 2, row = cell / side, column = cell % side;
    const std::int32_t down = vertex % 2, across = 1 - down;
    float road_cells = 0, height = 0, least = 1, most = 0;
    Seen road{}, other{};
    for (std::int32_t y = greater(row - 1, 0); y < lesser(row + 2 + down, side); ++y)
        for (std::int32_t x = greater(column - 1, 0); x < lesser(column + 2 + across, side); ++x) {
            if (!(fields.seen[y * side + x] > 0)) continue;
            const float score = fields.scores[y * side + x];
            least = lesser(least, score), most = greater(most, score);
            if (score > HALF) road_cells += 1, height += fields.heights[y * side + x];
            const double right = x - column - across / 2.0, up = y - row - down / 2.0, away = right * right + up * up;
            if (Seen& nearest = score > HALF ? road : other; away < nearest.away)
                nearest = {x + 0.5, y + 0.5, away, score};
        }
    if (road.away + other.away == INFINITE) return std::nullopt;
    const double share = (road.score - HALF) / (road.score - other.score);
    return Crossing{road.column + share * (other.column - road.column), road.row + share * (other.row - road.row),
                    height / road_cells, most - least, double(contour)};
}

// Sets each vertex's successor, and returns the vertices that have one.
std::vector<Vertex> link(const ScoreFields& fields, size_t rim, Vertex* next) {
    const size_t side = fields.side, end = side - greater<size_t>(rim, 1);
    const Buffer<std::uint8_t> buffer(side * side);
    std::uint8_t* is_road = buffer;
    for (size_t i = 0; i < side * side; ++i) is_road[i] = fields.filled[i] > HALF;
    std::vector<Vertex> linked;
    for (size_t row = rim; row < end; ++row)
        for (size_t cell = row * side + rim; cell < row * side + end; ++cell) {
            // Anticlockwise. A square's side k runs from its corner k to the next.
            const int corners[] = {is_road[cell], is_road[cell + 1], is_road[cell + side + 1], is_road[cell + side]};
            if ((corners[0] + corners[1] + corners[2] + corners[3]) % 4 == 0) continue;
            const size_t sides[] = {2 * cell, 2 * (cell + 1) + 1, 2 * (cell + side), 2 * cell + 1};
            for (size_t in = 0; in < 4; ++in) {
                if (corners[in] <= corners[(in + 1) % 4]) continue;
                size_t out = in + 1;
                while (!corners[(out + 1) % 4]) ++out;
                next[sides[in]] = Vertex(sides[out % 4]);
                linked.push_back(Vertex(sides[in]));
            }
        }
    return linked;
}

}  // namespace

std::vector<Crossing> trace(const ScoreFields& fields, size_t rim) {
    const size_t vertices = 2 * fields.side * fields.side;
    const Buffer<Vertex> next(vertices, NONE);
    std::vector<Vertex> starts = link(fields, rim, next);
    const Buffer<bool> is_reached(vertices, false);
    for (const Vertex vertex : starts) is_reached[next[vertex]] = true;
    // Open contours go first, from their starts. What is left is loops.
    std::stable_partition(starts.begin(), starts.end(), [&](Vertex vertex) { return !is_reached[vertex]; });

    std::vector<Crossing> crossings;
    for (size_t contour = 0; contour < starts.size(); ++contour) {
        if (next[starts[contour]] == NONE) continue;
        const size_t first = crossings.size();
        Vertex vertex = starts[contour];
        do {
            if (const auto crossing = measure(fields, vertex, contour)) crossings.push_back(*crossing);
            vertex = std::exchange(next[vertex], NONE);
        } while (vertex != NONE && vertex != starts[contour]);
        if (vertex != NONE && crossings.size() > first) crossings.push_back(crossings[first]);
    }
    return crossings;
}

}  // namespace roadplane
