# Tries an installed command, $1, in the current folder, as a new user would.
checkout=$(dirname "$0")/../..
programs=$checkout/tools/layer/tests/run/programs/whole

expect() {
    wanted=$1 status=0
    shift
    "$@" || status=$?
    [ "$status" = "$wanted" ] || { echo "status $status, not $wanted: $*" >&2; exit 1; }
}

"$1" sdk ascend
cc -g "$programs/race.c" -o race -Iascend/include -Lascend/lib64 -lascendcl
expect 1 "$1" run --mock --json race.json -- ./race
grep -q '"rule":"race-streams"' race.json

cc -shared -fPIC "$programs/six-arguments-library.c" -o libascendcl.so
cc "$programs/six-arguments.c" -o watched -L. -lascendcl
expect 0 env LD_LIBRARY_PATH=. "$1" run -- ./watched

expect 0 "$1" run --mock -- python3 -B "$checkout/tests/install/twin.py" "$checkout/model-file/tests/onnx/twins/round"
