namespace Eigen {
inline int byte(__m256i v) { return _mm256_extract_epi8(v, 21); }
inline int word(__m256i v) { return _mm256_extract_epi16(v, 9); }
}
