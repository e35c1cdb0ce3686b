#include "frame/glance.hpp"

namespace roadplane {
namespace {

// As `frame._find_sensor` decides, where the thinning is plain.
bool is_sensor(const Sample& points, const Place& place, float radius, const GlanceOptions& limits) {
    const std::vector<float> about =
        thinning(points, {Vector{}, narrowed(place)}, limits.glance.first, limits.glance.second);
    const double away = std::sqrt(dot(place, place)), about_middle = about[0], about_place = about[1];
    return greater(about_middle, about_place) > limits.plain &&
           (away < limits.beside || (away < limits.farthest * radius && about_place > about_middle - limits.doubt));
}

// No less strict than `Candidate.is_sound`, and false for a plane that things may hang from.
bool is_beyond_doubt(const Evidence& found, double height, size_t points, const GlanceOptions& limits) {
    const auto share = [=](std::int32_t count) { return double(count) / double(points); };
    const bool is_deep = found.deep_cells > limits.least_depth * found.cells &&
                         found.on > limits.least_contrast * (found.beside + 2 * std::sqrt(found.beside + 1));
    const bool is_broad = found.width >= greater(limits.thinnest, limits.narrowest * height);
    const bool is_lowest =
        share(found.buried) < limits.most_buried &&
        (height >= limits.mounted || (height > -limits.flush && share(found.sunk) < limits.most_sunk));
    // A 2D scanner's outline is bare, and nothing stands on it.
    const bool has_relief = share(found.on + found.beside) < limits.bare || share(found.standing) > 0.02;
    return has_relief && is_deep && is_broad && is_lowest && found.standing >= found.hanging;
}

}  // namespace

std::optional<Look> first_look(const Sample& points, const Place& viewpoint, Place up, double ceiling,
                               const LookOptions& options) {
    std::optional<Look> found;
    for (int look = 0; look < 2; ++look) {
        const Level level(up, viewpoint);
        const Pooled<float> rows = underfoot(points, level, float(ceiling), options.choosing);
        const Sample cells(rows.data(), rows.size() / 3);
        const std::optional<Plane> fitted = fit(cells, options.fitting);
        if (!fitted) break;
        const auto [closeness, under, over] = score(cells, *fitted, options.levels.scoring);
        const double height = (*fitted)[3], lower = options.levels.overhead - height;
        const bool is_clear = height < options.levels.highest_mount && closeness > options.levels.clear_fit &&
                              under + over < options.levels.clear_strays;
        found = Look{level.outside(*fitted), closeness, under, over, height, is_clear};
        if (is_clear && lower < ceiling && (*fitted)[2] > options.levels.parallel) break;
        up = {found->plane[0], found->plane[1], found->plane[2]}, ceiling = lower;
    }
    return found;
}

std::optional<Glance> glance(const Sample& points, const Place& origin, const LookOptions& looking,
                             const EvidenceOptions& weighing, const GlanceOptions& limits) {
    const std::vector<float> ranges = radii(points, {}, {0.75f, 0.9f});
    const float most = ranges[0], radius = ranges[1];
    if (most > limits.widest || radius < limits.narrowest_scene || !is_sensor(points, origin, radius, limits))
        return {};
    const std::optional<Look> look = first_look(points, origin, {0, 0, 1}, limits.horizon, looking);
    if (!(look && look->is_clear && look->fit > limits.sure_fit && look->plane[2] > limits.upright)) return {};
    const Evidence found = weigh(points, look->plane, origin, weighing);
    if (!is_beyond_doubt(found, look->height, points.count, limits)) return {};
    return Glance{look->plane, radius};
}

}  // namespace roadplane
