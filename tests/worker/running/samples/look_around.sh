# What a build can see and do. The test sets the arguments.
data=$1 cache=$2 tree=$3 pid=$4 port=$5
set +e
env; cat /proc/*/environ "$data/private-note"
ls -d "$cache" "$tree" "/proc/$pid/exe" | sed 's/^/SEEN /'
touch "$(dirname "$PYTHON_BIN_PATH")/changed" && echo WROTE
(echo >"/dev/tcp/127.0.0.1/$port") && echo CONNECTED
echo "looked everywhere"
