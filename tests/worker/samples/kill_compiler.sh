uuid=$(cat /proc/sys/kernel/random/uuid)
echo "constexpr long spin(long n) { long s = 0; while (n--) s += n; return s; } // $uuid
static_assert(spin(200000) + spin(200001) + spin(200002) + spin(200003), \"\");" >>%s
(
  until victim=$(grep -las '^[^[:space:]]*cc1plus.*kernels[.]cc' /proc/[0-9]*/cmdline); do
    sleep 0.1
  done
  kill -9 "$(echo "$victim" | head -n 1 | cut -d/ -f3)"
) >/dev/null 2>&1 &
