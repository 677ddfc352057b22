struct __half { float x; };
inline int __hadd(int, int) { return 0; }
inline __half __hadd(__half a, __half b) { return {a.x + b.x}; }
inline __half __hsub(__half a, __half b) { return {a.x - b.x}; }
inline __half __hneg(__half a) { return {-a.x}; }
struct half {
  float x;
  operator __half() const { return {x}; }
  operator int() const { return x; }
};
inline __half operator+(const half& a, const half& b) {
  return __hadd(a, b);
}
int main() { return (half{1.5f} + half{-0.25f}).x != 1.25f; }
