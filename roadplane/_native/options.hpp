// A step's options. Python names, explains and sets each, and a loop asks for those that it uses.
#pragma once

#include <string>
#include <string_view>

#include "numbers.hpp"

namespace roadplane {

struct Options {
    std::vector<std::pair<std::string, double>> values;

    // A search, and so not for the inside of a loop.
    double operator[](std::string_view name) const {
        for (const auto& [known, value] : values)
            if (known == name) return value;
        throw std::invalid_argument("the options must have " + std::string(name));
    }
};

}  // namespace roadplane
