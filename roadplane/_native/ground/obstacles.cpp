// Low things on the ground, and holes in it.
#include "ground/patches.hpp"
#include "ground/sight.hpp"

namespace roadplane {
namespace {

enum Side : std::uint8_t { OVER = 1, UNDER = 2, RIDGE = 4 };

// How far each cell's points stray from the ground, and how much that says of the ground.
struct Roughness {
    float *amounts, *weights;
};

// Once the bare cells' levels are in the surface, their two fields are free, and still in the cache.
Roughness measure_roughness_reusing(const Cells& cells, float* surface, const float* stiff, float tallest,
                                    float widest) {
    // Metres, for a cell that holds something tall, at whose foot litter and weeds gather.
    constexpr float AT_A_WALL = 0.1f;
    const Roughness rough{cells.levels, cells.bare};
    cells.spans.for_each_vector([=](size_t at) {
        const Floats ground = load(stiff + at), over = load(cells.tops + at) - ground,
                     under = ground - load(cells.lowest + at);
        const Ints is_bare = load(cells.bare + at) > 0, is_low = is_bare | (over < tallest);
        store(surface + at, is_bare ? load(cells.levels + at) : load(surface + at));
        store(rough.amounts + at, is_low ? lesser(greater(over, under), all(widest)) : all(AT_A_WALL));
        store(rough.weights + at, is_low ? all(1) : under > -tallest ? all(0.5f) : 0);
    });
    return rough;
}

// How far the surface falls across a cell.
float fall_at(const Grid& grid, size_t cell, const float* surface) {
    const auto change = [=](size_t step) { return std::abs(surface[cell + step] - surface[cell - step]) / 2; };
    return change(1) + change(grid.side);
}

}  // namespace

Patches outline_patches(const Cells& cells, const float* surface, const float* stiff, const Options& options) {
    const float clearance = options["clearance"], tallest = options["tallest"], longest = options["longest"];
    const float least = float(options["outline"]) * clearance, further = float(options["inner_outline"]) * clearance;
    const float *lowest = cells.lowest, *tops = cells.tops;
    Marks standing(cells.count()), sunk(cells.count());
    cells.spans.for_each_vector([=, &standing, &sunk, bare = cells.bare](size_t at) {
        const Floats low = load(lowest + at), top = load(tops + at), smooth = load(surface + at);
        // A cell that holds something taller than a low thing needs no outline, and would only join others.
        const Ints is_low = (load(bare + at) > 0) | (greater(top - smooth, smooth - low) < tallest);
        standing.set(at, is_low & (low < INFINITE) & (top - load(stiff + at) > least));
        sunk.set(at, load(stiff + at) - low > least);
    });
    Patches patches{{}, Pooled<std::uint8_t>(cells.count())};
    std::fill(patches.sides.begin(), patches.sides.end(), 0);
    const auto add = [&](const List& some, Side side) {
        patches.members.insert(patches.members.end(), some.begin(), some.end());
        for (const std::uint32_t cell : some) patches.sides[cell] |= side;
    };
    // Adds the short patches among the cells, and returns what is left. rise(cell) is how far one stands out.
    const auto outline = [&](List some, Side side, auto rise) {
        add(take_short_patches(cells.grid, some, longest), side);
        keep(some, [&](size_t cell) { return rise(cell) > further; });
        add(take_short_patches(cells.grid, some, longest), side);
        return some;
    };
    // A kerb stands out by half its height. What stands out further, however long, is a beam or a log.
    add(outline(standing.list(), OVER, [=](size_t i) { return tops[i] - stiff[i]; }), RIDGE);
    outline(sunk.list(), UNDER, [=](size_t i) { return stiff[i] - lowest[i]; });
    return patches;
}

void smooth_without(const Cells& cells, const List& members, const Scale& scale, float* stiff) {
    const Buffer<float> was_bare(members.size());
    for (size_t i = 0; i < members.size(); ++i) was_bare[i] = std::exchange(cells.bare[members[i]], 0.0f);
    smooth(cells.weighted(), scale, NOWHERE_BEYOND, stiff);
    // Backwards, as one may be listed twice.
    for (size_t i = members.size(); i-- > 0;) cells.bare[members[i]] = was_bare[i];
}

Pooled<Obstacle> find_obstacles(const Cells& cells, const Patches& patches, float* surface, const float* ground,
                                const Scale& surroundings, const Options& options) {
    // A cell level with three neighbours, to this share of the clearance, is a flat top and not rough.
    constexpr float TOP_SHARE = 0.25f;
    const float clearance = options["clearance"], widest = options["widest"], ridge = options["ridge"];
    const float even = options["smooth"], growth = options["smooth_growth"], gain = options["roughness_gain"];
    const float bank = options["bank"], bank_gain = options["bank_gain"];
    const float seam = options["seam"], flush = options["flush"], tallest = options["tallest"];
    const float gentlest = options["gentlest_ramp"], steepest = options["steepest_ramp"];
    const float *lowest = cells.lowest, *tops = cells.tops;
    const size_t side = cells.grid.side;

    const auto [roughness, weights] = measure_roughness_reusing(cells, surface, ground, tallest, widest);
    // Many patches make rough ground, but a tall one must not hide itself, nor a flat top.
    for (const std::uint32_t cell : patches.members) {
        const auto is_level = [&](size_t other) { return std::abs(tops[other] - tops[cell]) < TOP_SHARE * clearance; };
        const bool on_top = is_level(cell - 1) + is_level(cell + 1) + is_level(cell - side) + is_level(cell + side) > 2;
        roughness[cell] = on_top ? 0 : lesser(roughness[cell], clearance);
    }
    const Buffer<float> around(cells.count());
    cells.spans.for_each_vector([zeros = around.data()](size_t at) { store(zeros + at, Floats{}); });
    smooth({cells.spans, roughness, weights}, surroundings, NOWHERE_BEYOND, around);

    List members = patches.members;
    keep(members,
         [&](size_t cell) { return greater(tops[cell] - ground[cell], ground[cell] - lowest[cell]) > clearance; });
    Pooled<Obstacle> obstacles(members.size());
    size_t count = 0;
    Floats widening = {};  // over the middle cell's width, as a share of that
    for (size_t i = 0; i < members.size(); ++i) {
        if (i % WIDTH == 0) {
            const auto [x, y] = cells.grid.centres_of(load_some(members, i));
            widening = cells.grid.width_at(square_root(x * x + y * y)) / cells.grid.cell - 1;
        }
        const std::uint32_t cell = members[i];
        const float fall = fall_at(cells.grid, cell, ground), on_bank = bank_gain * greater(0.0f, fall - bank);
        const auto limit_beyond = [&](float smooth) {
            return lesser(widest, clearance + gain * greater(0.0f, around[cell] - smooth)) + on_bank;
        };
        // A far gutter is as low as a hole, so only what stands has the benefit of the distance.
        const float over = limit_beyond(even * (1 + growth * widening[i % WIDTH])), under = limit_beyond(even);
        // A bank's crest is a ridge too.
        const auto is = [sides = patches.sides[cell]](Side one) { return (sides & one) != 0; };
        const bool is_beam = is(RIDGE) & (over < ridge * clearance) & (fall < bank / 2);
        const bool stands = (is(OVER) | is_beam) & (tops[cell] - ground[cell] > over);
        bool sinks = is(UNDER) & (ground[cell] - lowest[cell] > under);
        if (!(stands | sinks)) continue;
        const LineOfSight sight(cells, cell);
        sinks = sinks && sight.has_a_rim(ground, 0.8f * clearance, 0.35f * clearance, tallest);
        if (sight.is_on_a_seam(flush, seam) ||
            (tops[cell] - lowest[cell] < flush && sight.tops_a_ramp(surface, flush, gentlest, steepest)))
            obstacles[count++] = {cell, (lowest[cell] + tops[cell]) / 2, INFINITE, INFINITE};
        else
            obstacles[count++] = {cell, ground[cell], stands ? over : INFINITE, sinks ? under : INFINITE};
    }
    obstacles.resize(count);
    return obstacles;
}

}  // namespace roadplane
