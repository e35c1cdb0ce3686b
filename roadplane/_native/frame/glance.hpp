// The first look at a sample, which is all that most scans need.
#pragma once

#include "frame/evidence.hpp"
#include "frame/plane.hpp"

namespace roadplane {

// roadplane/detection/frame/levels.py explains each. `parallel` is a cosine.
struct LevelOptions {
    ScoreOptions scoring;
    double overhead, parallel, highest_mount, clear_fit, clear_strays;
};

struct LookOptions {
    PlaneOptions choosing;
    FitOptions fitting;
    LevelOptions levels;
};

struct Look {
    ExactPlane plane;
    float fit, under, over;
    double height;  // of the viewpoint
    bool is_clear;
};

// The plane under a viewpoint, and again from that plane's own normal if `up` was off or in doubt.
std::optional<Look> first_look(const Sample& points, const Place& viewpoint, Place up, double ceiling,
                               const LookOptions& options);

// The full search's own limits: see roadplane/detection/frame/decision.py. `upright` is a cosine.
struct GlanceOptions {
    std::pair<size_t, size_t> glance;
    double beside, farthest, doubt, plain, widest, narrowest_scene;
    double horizon, upright, sure_fit;
    double bare, thinnest, least_depth, least_contrast, most_buried, most_sunk, narrowest, flush, mounted;
};

struct Glance {
    ExactPlane plane;
    float radius;
};

// The ground, if the cloud is plainly a scan from its origin, with z up, and raises no objection to the first look.
std::optional<Glance> glance(const Sample& points, const Place& origin, const LookOptions& looking,
                             const EvidenceOptions& weighing, const GlanceOptions& limits);

}  // namespace roadplane
