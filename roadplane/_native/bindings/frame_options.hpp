// Reading the options of the frame's stages from their dataclasses.
#pragma once

#include "arrays.hpp"
#include "frame/glance.hpp"

namespace roadplane {

inline PlaneOptions plane_options(nb::handle given) {
    PlaneOptions options;
    READ_OPTION(options, given, flat_span);
    READ_OPTION(options, given, flat_slope);
    READ_OPTION(options, given, headroom);
    READ_OPTION(options, given, column);
    READ_OPTION(options, given, column_slope);
    READ_OPTION(options, given, body_radius);
    READ_OPTION(options, given, body_drop);
    return options;
}

inline FitOptions fit_options(nb::handle given) {
    FitOptions options;
    READ_OPTION(options, given, near_share);
    READ_OPTION(options, given, first_step);
    READ_OPTION(options, given, least_cosine);
    READ_OPTION(options, given, fewest_cells);
    READ_OPTION(options, given, steps);
    READ_OPTION(options, given, bias_scales);
    return options;
}

inline ScoreOptions score_options(nb::handle given) {
    ScoreOptions options;
    READ_OPTION(options, given, near_share);
    READ_OPTION(options, given, roughness);
    READ_OPTION(options, given, roughness_slope);
    READ_OPTION(options, given, step);
    return options;
}

inline RunOptions run_options(nb::handle given) {
    RunOptions options;
    READ_OPTION(options, given, roughness);
    READ_OPTION(options, given, roughness_slope);
    READ_OPTION(options, given, overhead);
    READ_OPTION(options, given, body_radius);
    READ_OPTION(options, given, ratio);
    READ_OPTION(options, given, length);
    return options;
}

inline EvidenceOptions evidence_options(nb::handle given) {
    EvidenceOptions options;
    READ_OPTION(options, given, thickness);
    READ_OPTION(options, given, thickness_slope);
    READ_OPTION(options, given, knee_height);
    READ_OPTION(options, given, depth);
    READ_OPTION(options, given, steepest_fall);
    READ_OPTION(options, given, sky);
    READ_OPTION(options, given, body_radius);
    READ_OPTION(options, given, lowest_thing);
    READ_OPTION(options, given, highest_thing);
    READ_OPTION(options, given, usual_eye);
    return options;
}

inline LevelOptions level_options(nb::handle given) {
    LevelOptions options;
    READ_OPTION(options, given, overhead);
    READ_OPTION(options, given, parallel);
    READ_OPTION(options, given, highest_mount);
    READ_OPTION(options, given, clear_fit);
    READ_OPTION(options, given, clear_strays);
    options.scoring = score_options(given), options.parallel = std::cos(options.parallel);
    return options;
}

// From the options of frame.py, upright.py and candidate.py, and the least radius of a scene.
inline GlanceOptions glance_options(nb::handle given) {
    const auto [frame, upright, candidate, narrowest] =
        nb::cast<std::tuple<nb::object, nb::object, nb::object, double>>(given);
    GlanceOptions options;
    READ_OPTION(options, frame, glance);
    READ_OPTION(options, frame, beside);
    READ_OPTION(options, frame, farthest);
    READ_OPTION(options, frame, doubt);
    READ_OPTION(options, frame, plain);
    READ_OPTION(options, frame, widest);
    READ_OPTION(options, upright, horizon);
    READ_OPTION(options, upright, upright);
    READ_OPTION(options, upright, sure_fit);
    READ_OPTION(options, candidate, bare);
    READ_OPTION(options, candidate, thinnest);
    READ_OPTION(options, candidate, least_depth);
    READ_OPTION(options, candidate, least_contrast);
    READ_OPTION(options, candidate, most_buried);
    READ_OPTION(options, candidate, most_sunk);
    READ_OPTION(options, candidate, narrowest);
    READ_OPTION(options, candidate, flush);
    READ_OPTION(options, candidate, mounted);
    options.upright = std::cos(options.upright), options.narrowest_scene = narrowest;
    return options;
}

}  // namespace roadplane
