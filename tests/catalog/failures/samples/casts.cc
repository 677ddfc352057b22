namespace llvm {
template <typename T, typename U> T cast(U) { return {}; }
template <typename T, typename U> bool isa(U) { return true; }
}
namespace mlir { using llvm::cast; using llvm::isa; struct Value {}; struct Result {}; }
bool look(mlir::Value value) {
  return isa<mlir::Result>(cast<mlir::Result>(llvm::cast<mlir::Value>(value)));
}
