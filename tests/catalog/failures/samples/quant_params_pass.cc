struct Options {};
template <typename T> struct DefaultQuantParamsPassBase {
  DefaultQuantParamsPassBase() {}
  DefaultQuantParamsPassBase(Options) {}
};
struct DefaultQuantParamsPass : DefaultQuantParamsPassBase<DefaultQuantParamsPass> {
  using DefaultQuantParamsPassBase::DefaultQuantParamsPassBase;
  explicit DefaultQuantParamsPass(const Options&) {}
};
void make(const Options& options) { DefaultQuantParamsPass plain, chosen(options); }
