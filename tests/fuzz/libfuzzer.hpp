// libFuzzer's way into the target that WEIR_FUZZ_TARGET names. The last argument is the corpus, or a file to replay.
#pragma once

#include <cstdint>

#include "tests/fuzz/target.hpp"

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  int number = 0;
  for (const std::string& seed : weir::fuzz::WEIR_FUZZ_TARGET.seeds()) {
    std::ofstream(std::string((*arguments)[*count - 1]) + "/seed-" + std::to_string(++number)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  weir::fuzz::WEIR_FUZZ_TARGET.feed({reinterpret_cast<const char*>(data), size});
  return 0;
}
