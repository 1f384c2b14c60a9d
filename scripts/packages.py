"""Makes the npm packages, the Homebrew formula and the install scripts of a release, beside its archives."""

from __future__ import annotations

import argparse
import io
import json
import tarfile
from pathlib import Path

SCRIPTS = Path(__file__).parent
ABOUT = {"description": "A coding agent for the terminal", "license": "MIT OR Apache-2.0"}
# Each target's system and processor, as Node names them.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": ("linux", "x64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64"),
    "x86_64-apple-darwin": ("darwin", "x64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-pc-windows-msvc": ("win32", "x64"),
}


def pack(folder: Path, manifest: dict[str, object], files: dict[str, Path]) -> None:
    with tarfile.open(folder / f"{manifest['name']}-{manifest['version']}.tgz", "w:gz", compresslevel=6) as package:
        contents = {name: path.read_bytes() for name, path in files.items()}
        for name, data in {"package.json": json.dumps(manifest | ABOUT, indent=2).encode(), **contents}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size, entry.mode = len(data), 0o755 if name.startswith("bin/") else 0o644
            package.addfile(entry, io.BytesIO(data))


def version_and_target(name: str) -> tuple[str, str]:
    target = next(target for target in PLATFORMS if name.endswith(target))
    return name.removeprefix("nibiru-").removesuffix(f"-{target}"), target


def npm_platform(prefix: Path) -> None:
    version, target = version_and_target(prefix.name)
    system, processor = PLATFORMS[target]
    files = {f"bin/{binary.name}": binary for binary in (prefix / "bin").iterdir()}
    files |= {notice.name: notice for notice in (prefix / "share/doc/nibiru").glob("[LN]*-*")}
    manifest: dict[str, object] = {"name": f"nibiru-{system}-{processor}", "version": version, "os": [system], "cpu": [processor]}
    pack(prefix.parent, manifest, files)


def formula(url: str, version: str, checksums: dict[str, str]) -> str:
    lines = ["class Nibiru < Formula", f'  desc "{ABOUT["description"]}"', f'  homepage "{url.split("/releases/")[0]}"', f'  version "{version}"']
    lines.append('  license any_of: ["MIT", "Apache-2.0"]')
    for system, block in {"darwin": "on_macos", "linux": "on_linux"}.items():
        lines += ["", f"  {block} do"]
        for target in (target for target in checksums if PLATFORMS[target][0] == system):
            processor = "on_arm" if target.startswith("aarch64") else "on_intel"
            archive = f"{url}/nibiru-{version}-{target}.tar.gz"
            lines += [f"    {processor} do", f'      url "{archive}"', f'      sha256 "{checksums[target]}"', "    end"]
        lines.append("  end")
    lines += ["", "  def install", '    prefix.install "bin", "share"', "  end", "", "  test do"]
    lines += ['    assert_match version.to_s, shell_output("#{bin}/nibiru --version")', "  end", "end", ""]
    return "\n".join(lines)


def shared(folder: Path, url: str) -> None:
    found = {version_and_target(file.name.removesuffix(".tar.gz.sha256")): file for file in sorted(folder.glob("*.tar.gz.sha256"))}
    versions = {version for version, _ in found}
    if len(versions) != 1:
        raise SystemExit(f"{folder} must hold the archives of one version; scripts/release makes them")
    version, checksums = versions.pop(), {target: file.read_text().split()[0] for (_, target), file in found.items()}
    (folder / "nibiru.rb").write_text(formula(url, version, checksums))
    for name in ("install.sh", "install.ps1"):
        script = (SCRIPTS / name).read_text().replace("@URL@", url).replace("@VERSION@", version)
        (folder / name).write_text(script.replace("@CHECKSUMS@", " ".join(f"{target}={digest}" for target, digest in checksums.items())))
    # npm installs only the one that fits the machine.
    binaries = {f"nibiru-{system}-{processor}": version for system, processor in map(PLATFORMS.__getitem__, checksums)}
    manifest: dict[str, object] = {"name": "nibiru", "version": version, "bin": {"nibiru": "bin/nibiru.mjs"}, "optionalDependencies": binaries}
    pack(folder, manifest, {"bin/nibiru.mjs": SCRIPTS / "nibiru.mjs"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("npm-platform", help="pack one platform's binary").add_argument("folder", type=Path, help="an unpacked archive")
    last = commands.add_parser("shared", help="make what all platforms share")
    last.add_argument("folder", type=Path, help="the folder with all the archives")
    last.add_argument("url", help="where that folder's files will be downloaded from")
    options = parser.parse_args()
    if options.command == "shared":
        shared(options.folder, options.url)
    else:
        npm_platform(options.folder)


if __name__ == "__main__":
    main()
