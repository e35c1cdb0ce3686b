// From the ground's seeds to all the cells that lie on their surface.
#include "terrain/surface.hpp"

namespace roadplane::terrain {
namespace {

// Metres: the widest band at the foot of a wall.
constexpr double UPRIGHT_BAND = 0.15;

// By counting, which for so few values is quicker than sorting.
float median(const std::vector<float>& values) {
    float middle = -INFINITE;
    for (float value : values) {
        size_t below = 0;
        for (float other : values) below += other < value;
        middle = greater(middle, below <= values.size() / 2 ? value : -INFINITE);
    }
    return middle;
}

}  // namespace

void describe(const Tin& tin, const Flags& chosen, const Cell* cells, Vertex* vertices, const Options& options) {
    const double band_scatters = options["band_scatters"], widest_band = options["widest_band"],
                 clearance = options["clearance"];
    const Graph network = tin.graph();
    const std::vector<Index> linked = flagged(chosen);
    std::vector<float> bands(chosen.size()), smoothed(chosen.size());
    for (Index i : linked) {
        Fit fit(cells[i]);
        fit.add(cells[i]);
        for (Index j : network[i])
            fit.add(cells[j], (cells[j].upright ? 0.01 : 1) / (1 + squared_distance(cells[i], cells[j]) / 4));
        const Plane plane = fit.plane();
        vertices[i].slope_x = plane.slope_x, vertices[i].slope_y = plane.slope_y;
        vertices[i].roughness = plane.scatter;
        // Half of a cell's points span half of its rise, however smooth it is.
        const double tilt = plane.slope() * CELL / 2, spread = cells[i].spread;
        const double noise = spread > tilt ? std::sqrt(spread * spread - tilt * tilt) : 0;
        bands[i] = float(
            lesser(greater(band_scatters * plane.scatter, 3 * noise), cells[i].upright ? UPRIGHT_BAND : widest_band));
    }
    // The median forgets a kerb, and the mean steadies what is left.
    std::vector<float> around;
    for (int pass = 0; pass < 3; ++pass, bands.swap(smoothed))
        for (Index i : linked) {
            around.assign(1, bands[i]);
            for (Index j : network[i]) around.push_back(bands[j]);
            smoothed[i] =
                pass == 0 ? median(around) : std::accumulate(around.begin(), around.end(), 0.0f) / float(around.size());
        }
    for (Index i : linked) vertices[i].band = greater<double>(bands[i], clearance);
}

std::pair<Flags, Flags> judge(const Tin& tin, const Flags& chosen, const Flags& is_seed, const Flags& barred,
                              const Cell* cells, Vertex* vertices, const Options& options) {
    const double gap_slope = options["gap_slope"], widest_band = options["widest_band"], gap_tilt = options["gap_tilt"],
                 clearance = options["clearance"], storey = options["storey"];
    const auto fits = [&](Index i, const Sample& s) {
        const Cell& cell = cells[i];
        if (!barred[i] && is_at_wall(s) && std::abs(cell.z - s.highest) < s.band)
            return true;  // the brink of a terrace
        if (!barred[i] && is_seed[i] && !cell.upright && s.slope() > 1.1 && cell.z < s.highest && cell.z > s.lowest)
            return true;  // the face of a cliff
        // Away from its vertices the surface is less sure, the more so where it is rough or steep.
        const double doubt = gap_slope * s.band / widest_band + gap_tilt * lesser(s.slope(), 1.0);
        const double most = 0.55 * s.band + (cell.upright ? 0 : doubt * lesser(s.gap, 3.0));
        // Only on smooth ground is what lies lower a hole.
        return cell.z < s.z + most && cell.z > s.z - most - 4 * (s.band - clearance);
    };
    Flags fitting(chosen.size()), far_above(chosen.size());
    Sampler sampler(tin, vertices);
    for (Index i : flagged(chosen)) {
        const Sample s = sampler.at(cells[i]);
        // Slopes across a wall would throw the surface far off where it overhangs the last vertex.
        const double tilt = is_at_wall(s) ? 0 : 1;
        vertices[i] = {cells[i], tilt * s.slope_x, tilt * s.slope_y, s.band, -std::abs(cells[i].z - s.z)};
        fitting[i] = fits(i, s), far_above[i] = cells[i].z > s.highest + storey;
    }
    return {std::move(fitting), std::move(far_above)};
}

}  // namespace roadplane::terrain
