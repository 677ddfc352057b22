// Uses what TensorFlow needs of the C++ library: streams, threads and exceptions.
#include <future>
#include <iostream>
#include <sstream>
#include <stdexcept>

#ifndef BUILD_TOOL
#include "tfwizard_preflight/cpu.h"
#endif

extern "C" int canary() {
  try {
    std::async(std::launch::async, [] {
      std::ostringstream text;
      text << 10 + 32;
      throw std::runtime_error(text.str());
    }).get();
  } catch (const std::runtime_error& error) {
    std::cout << error.what() << std::endl;
    return std::string(error.what()) == "42" ? 0 : 1;
  }
  return 1;
}

#ifdef BUILD_TOOL
int main() { return canary(); }
#endif
