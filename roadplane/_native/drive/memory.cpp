#include "drive/memory.hpp"

#include "buffers.hpp"
#include "ground/smoothing.hpp"

namespace roadplane {
namespace {

constexpr float STEPS = PLACE_STEPS;
// A cell's tally is a count of points, above the sum of their scores in 255ths. So the points' order is nothing to it.
constexpr int SUM_BITS = 20;
constexpr std::uint32_t ONE_POINT = 1u << SUM_BITS, FULL = ~0u << SUM_BITS;
// A weight under this is forgotten.
constexpr float FAINTEST = 1e-3f;
constexpr Scale DRIFT{16, INFINITE, 1.0f}, CORRECTION{1, INFINITE, 0.02f};

// Writes the place in the memory of each ground point within reach, packed as a scan's are, and 0 for the others.
void locate(const std::uint32_t* places, const std::uint8_t* labels, size_t count, const Grid grid,
            const Placing placing, float reach, std::uint32_t* __restrict spots) {
    alignas(32) std::int32_t ground[BLOCK];
    for (size_t i = 0; i < count; ++i) ground[i] = is_ground(labels[i]);
    const float middle = grid.middle - 0.5f / STEPS;
    for (size_t i = 0; i < count; ++i) {
        const float x = float(std::int32_t(places[i] & 0xffff)) * (1 / STEPS) - middle;
        const float y = float(std::int32_t(places[i] >> 16)) * (1 / STEPS) - middle;
        const float out = std::sqrt(x * x + y * y), width = grid.width_at(out);
        const float right = (placing[0][0] * x + placing[0][1] * y) * width;
        const float up = (placing[1][0] * x + placing[1][1] * y) * width;
        const bool kept = ground[i] & (right * right + up * up < reach * reach) & grid.is_within_rim(out);
        const auto fixed = [=](float cells) { return std::uint32_t(std::int32_t(kept ? cells * STEPS : 0.0f)); };
        spots[i] = fixed(up + placing[1][2]) << 16 | fixed(right + placing[0][2]);
    }
}

void tally(const std::uint32_t* spots, const float* scores, size_t count, std::uint32_t side, std::uint32_t* tallies) {
    alignas(32) std::uint32_t cells[BLOCK], terms[BLOCK];
    for (size_t i = 0; i < count; ++i) {
        // Points that do not count go to cells of the first row, which is out of reach, and not all to one.
        cells[i] = spots[i] ? cell_of(spots[i], side) : std::uint32_t(i) / 64;
        terms[i] = ONE_POINT + std::uint32_t(std::int32_t(lesser(1.0f, greater(0.0f, scores[i])) * 255 + 0.5f));
    }
    for_each_interleaved(count, [&](size_t i) { tallies[cells[i]] += tallies[cells[i]] < FULL ? terms[i] : 0; });
}

// A row's cells that were seen, and their mean scores less a half.
void unpack(const std::uint32_t* tallies, size_t count, float* __restrict seen, float* __restrict leans) {
    for (size_t i = 0; i < count; ++i) {
        const float points = float(std::int32_t(tallies[i] >> SUM_BITS));
        seen[i] = lesser(points, 1.0f);
        leans[i] = float(std::int32_t(tallies[i] & ~FULL)) / (255 * greater(points, 1.0f)) - seen[i] / 2;
    }
}

void blur(const float* before, const float* own, const float* after, size_t count, float spread,
          float* __restrict out) {
    for (size_t i = 0; i < count; ++i) out[i] = own[i] + spread * (before[i] + after[i]);
}

// A belief is the weighted mean of the leans, plus the hysteresis towards the side that the cell is on.
void believe(const float* seen, const float* leans, std::int32_t count, float right, float up, float scale,
             float retention, float hysteresis, float* __restrict beliefs, float* __restrict weights) {
    for (std::int32_t i = 0; i < count; ++i) {
        const float x = right + float(i), trust = scale / ((scale + x * x + up * up) * greater(seen[i], 1.0f));
        const float before = weights[i] > FAINTEST ? weights[i] * retention : 0.0f;
        const float bias = before > 0 ? std::copysign(hysteresis, beliefs[i]) : 0.0f;
        const float weight = before + trust * seen[i];
        const float mean = (before * (beliefs[i] - bias) + trust * leans[i]) / greater(weight, 1e-9f);
        beliefs[i] = weight > 0 ? mean + std::copysign(hysteresis, mean + bias) : 0.0f;
        weights[i] = weight;
    }
}

void update(const std::uint32_t* tallies, float column, float row, const Options& options, const RoadMemory& memory) {
    const size_t side = memory.side;
    const float reach = float(options["reach"]) + 2, half_weight = options["half_weight_range"];
    const float retention = options["retention"], hysteresis = options["hysteresis"], spread = options["spread"];
    const Buffer<float> rows(10 * side, 0.0f);
    const auto of_row = [&](size_t y) { return rows + y % 3 * 2 * side; };
    float *down = rows + 6 * side, *blurred = rows + 8 * side;
    for (size_t y = size_t(row - reach); y < size_t(row + reach); ++y) {
        unpack(tallies + (y + 1) * side, side, of_row(y + 1), of_row(y + 1) + side);
        const float up = float(y) + 0.5f - row, half = std::sqrt(greater(reach * reach - up * up, 0.0f));
        const size_t first = size_t(column - half), count = size_t(column + half) - first;
        blur(of_row(y + 2), of_row(y), of_row(y + 1), 2 * side, spread, down);
        blur(down, down + 1, down + 2, 2 * side - 2, spread, blurred + 1);
        believe(blurred + first, blurred + side + first, std::int32_t(count), float(first) + 0.5f - column, up,
                half_weight * half_weight, retention, hysteresis, memory.beliefs + y * side + first,
                memory.weights + y * side + first);
    }
}

// Interpolates between the four cells about each point. The scan has touched them all.
void recall(const std::uint32_t* spots, size_t count, const RoadMemory& memory, float hysteresis,
            std::uint8_t* __restrict labels, float* __restrict scores) {
    constexpr std::uint32_t HALF_CELL = 0x10001u << (FRACTION_BITS - 1), FRACTION = (1 << FRACTION_BITS) - 1;
    const auto side = std::uint32_t(memory.side);
    alignas(32) std::uint32_t cells[BLOCK];
    alignas(32) float low[2 * BLOCK], high[2 * BLOCK];
    for (size_t i = 0; i < count; ++i) cells[i] = spots[i] ? cell_of(spots[i] - HALF_CELL, side) : 0;
    const float* beliefs = memory.beliefs;
    for (size_t i = 0; i < count; ++i) {
        std::memcpy(low + 2 * i, beliefs + cells[i], 2 * sizeof(float));
        std::memcpy(high + 2 * i, beliefs + cells[i] + side, 2 * sizeof(float));
    }
    const float scale = 1 / (1 + 2 * hysteresis);
    alignas(32) std::int32_t split[BLOCK];
    for (size_t i = 0; i < count; ++i) {
        const std::uint32_t corner = spots[i] - HALF_CELL;
        const float x = float(std::int32_t(corner & FRACTION)) * (1 / STEPS);
        const float y = float(std::int32_t(corner >> 16 & FRACTION)) * (1 / STEPS);
        const float under = low[2 * i] + x * (low[2 * i + 1] - low[2 * i]);
        const float over = high[2 * i] + x * (high[2 * i + 1] - high[2 * i]);
        const float score = lesser(greater(0.5f + scale * (under + y * (over - under)), 0.0f), 1.0f), own = scores[i];
        scores[i] = spots[i] ? score : own;
        split[i] = spots[i] ? 2 - (score > 0.5f) : 0;
    }
    for (size_t i = 0; i < count; ++i) labels[i] = split[i] ? std::uint8_t(split[i]) : labels[i];
}

}  // namespace

void fuse_road(const ScoredPoints& points, const Grid& grid, const Placing& placing, const Options& options,
               const RoadMemory& memory, std::uint8_t* labels, float* scores) {
    const float reach = options["reach"], hysteresis = options["hysteresis"];
    const float column = placing[0][2], row = placing[1][2], margin = reach + 4;
    const auto fits = [&](float middle) { return middle > margin && middle < float(memory.side) - margin; };
    require(reach > 0 && memory.side <= Grid::MOST_SIDE && fits(column) && fits(row),
            "the memory must hold all that is within reach");
    const size_t count = points.binned.count;
    const Buffer<std::uint32_t> spots(count), tallies(memory.side * memory.side, 0);
    std::vector<size_t> starts;
    for (size_t start = 0; start < count; start += BLOCK) {
        const size_t size = lesser(BLOCK, count - start);
        if (!any_ground(points.labels + start, size)) continue;
        starts.push_back(start);
        locate(points.binned.places + start, points.labels + start, size, grid, placing, reach, spots + start);
        tally(spots + start, points.scores + start, size, std::uint32_t(memory.side), tallies);
    }
    update(tallies, column, row, options, memory);
    std::copy_n(points.labels, count, labels), std::copy_n(points.scores, count, scores);
    for (const size_t start : starts)
        recall(spots + start, lesser(BLOCK, count - start), memory, hysteresis, labels + start, scores + start);
}

namespace {

// For each of the scan's cells within `reach` metres, writes how far the remembered ground is over the scan's, or NaN.
void exchange_ground(const ScanGround& ground, const Grid& grid, const Placing& placing, float reach, size_t side,
                     float* remembered, float* rises) {
    std::fill_n(rises, grid.side * grid.side, NOTHING);
    const float radius = lesser(greater(0.0f, reach / (grid.cell + grid.growth * reach)), grid.middle - 3);
    const Buffer<std::pair<std::int32_t, float>> seen(grid.side * grid.side + 1);
    const Buffer<std::int32_t> cells(grid.side);
    const Buffer<float> heights(grid.side);
    size_t n_seen = 0;
    for (size_t row = size_t(grid.middle - radius); row < size_t(grid.middle + radius); ++row) {
        const float y = float(row) + 0.5f - grid.middle, half = std::sqrt(greater(radius * radius - y * y, 0.0f));
        const auto first = std::int32_t(grid.middle - half), count = std::int32_t(grid.middle + half) - first;
        const size_t start = row * grid.side + size_t(first);
        for (std::int32_t i = 0; i < count; ++i) {
            const float x = float(first + i) + 0.5f - grid.middle, width = grid.width_at(std::sqrt(x * x + y * y));
            const Vector level = {x * width, y * width, 1};
            const auto whole = [&](const Vector& axis) {
                return std::int32_t(lesser(float(side - 1), greater(0.0f, dot(axis, level))));
            };
            cells[i] = whole(placing[1]) * std::int32_t(side) + whole(placing[0]);
            heights[i] = dot(placing[2], level) + ground.elevations[start + size_t(i)];
        }
        for (size_t i = 0; i < size_t(count); ++i) {
            rises[start + i] = remembered[cells[i]] - heights[i];
            seen[n_seen] = {cells[i], heights[i]}, n_seen += ground.seen[start + i];
        }
    }
    for (size_t i = 0; i < n_seen; ++i) remembered[seen[i].first] = seen[i].second;
}

// Turns the rises that cannot be used to 0, and returns how many seen cells were compared and how many agree.
std::pair<std::int32_t, std::int32_t> compare(const bool* seen, size_t count, float agreement, float most_correction,
                                              float* __restrict rises, float* __restrict agreeing,
                                              float* __restrict usable) {
    const auto* is_seen = reinterpret_cast<const std::uint8_t*>(seen);
    std::int32_t compared = 0, agreed = 0;
    for (size_t i = 0; i < count; ++i) {
        const float size = std::fabs(rises[i]);
        const std::int32_t agrees = is_seen[i] & (size < agreement), fits = size < most_correction;
        compared += is_seen[i] & (size >= 0), agreed += agrees;
        agreeing[i] = float(agrees), usable[i] = float(fits), rises[i] = fits ? rises[i] : 0.0f;
    }
    return {compared, agreed};
}

}  // namespace

bool fuse_ground(const ScanGround& ground, const Binned& points, const Grid& grid, const Placing& placing,
                 const Options& options, size_t side, float* remembered, float* elevations) {
    const size_t count = grid.side * grid.side;
    const Buffer<float> fields(3 * count);
    float *rises = fields, *agreeing = rises + count, *usable = agreeing + count;
    exchange_ground(ground, grid, placing, options["reach"], side, remembered, rises);
    const auto [compared, agreed] =
        compare(ground.seen, count, options["agreement"], options["most_correction"], rises, agreeing, usable);
    if (compared > options["fewest_compared"] && compared > 2 * agreed) return false;
    // Poses are a few centimetres out, by as much as the ground that is seen again appears to have moved.
    const Spans everywhere(grid.side);
    std::fill_n(elevations, count, 0.0f);
    smooth({everywhere, rises, agreeing}, DRIFT, 1, elevations);
    for (size_t i = 0; i < count; ++i) rises[i] -= elevations[i];
    std::fill_n(elevations, count, 0.0f);
    smooth({everywhere, rises, usable}, CORRECTION, 1, elevations);
    points.for_each_block([=](size_t, size_t size, const std::uint32_t* cell) {
        for (size_t i = 0; i < size; ++i) elevations[cell[i]] = 0;
    });
    for (size_t i = 0; i < count; ++i) elevations[i] += ground.elevations[i];
    return true;
}

}  // namespace roadplane
