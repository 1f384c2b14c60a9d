#!/bin/sh
# Installs nibiru @VERSION@ under ~/.local, or under $NIBIRU_PREFIX. scripts/packages.py fills in the release's facts.
set -eu

fail() { echo "$*" >&2 && exit 1; }

# Nothing runs until the whole script has arrived.
main() {
  prefix=${NIBIRU_PREFIX:-$HOME/.local}
  case $(uname -s) in
    Linux) system=unknown-linux-gnu ;;
    Darwin) system=apple-darwin ;;
    *) fail "This script is for Linux and macOS. On Windows, use install.ps1." ;;
  esac
  target=$(uname -m | sed s/arm64/aarch64/)-$system
  expected=$(echo "@CHECKSUMS@" | tr ' ' '\n' | sed -n "s/^$target=//p")
  [ -n "$expected" ] || fail "This release has no binary for $target. Build one with cargo."

  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  curl -fsSL --retry 3 -o "$scratch/archive" "@URL@/nibiru-@VERSION@-$target.tar.gz"
  found=$(sha256sum "$scratch/archive" 2>/dev/null || shasum -a 256 "$scratch/archive")
  [ "${found%% *}" = "$expected" ] || fail "The download does not match its checksum, so nothing was installed. Try again."
  mkdir -p "$prefix"
  tar -xzf "$scratch/archive" -C "$prefix" --strip-components 1
  echo "Installed $("$prefix/bin/nibiru" --version) in $prefix/bin."
  case :$PATH: in *:"$prefix/bin":*) ;; *) echo "Add that folder to your PATH." ;; esac
}

main
