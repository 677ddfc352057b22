#include "xla/service/cpu/onednn_util.h"
using namespace xla::cpu;
dnnl::stream stream(const dnnl::engine& engine) {
  return MakeOneDnnStream(engine, CreateOneDnnThreadPool(nullptr).get());
}
