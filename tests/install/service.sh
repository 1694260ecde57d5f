# Follows docs/service.md up to the build, in the current folder, with a git dependency on the checkout's files.
checkout=$(cd "$(dirname "$0")/../.." && pwd)

git init --quiet --bare aclguard.git
git --git-dir aclguard.git --work-tree "$checkout" add --all
git --git-dir aclguard.git --work-tree "$checkout" -c user.name=test -c user.email= commit --quiet --message test

cargo new --quiet --vcs none cameras
cp "$checkout/examples/src/bin/cameras.rs" cameras/src/main.rs
sed -n '/^\[dependencies\]/,/^```/p' "$checkout/docs/service.md" | sed "1d; \$d; s|URL|file://$PWD/aclguard.git|" >> cameras/Cargo.toml
# A release of someone else's crate must not fail this.
cp "$checkout/Cargo.lock" cameras
cargo check --quiet --manifest-path cameras/Cargo.toml
