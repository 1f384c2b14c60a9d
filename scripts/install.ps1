# Installs nibiru @VERSION@ under ~\.local, or under $env:NIBIRU_PREFIX. scripts/packages.py fills in the release's facts.
& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'
    $prefix = if ($env:NIBIRU_PREFIX) { $env:NIBIRU_PREFIX } else { Join-Path $HOME '.local' }
    $target = 'x86_64-pc-windows-msvc'
    $expected = ('@CHECKSUMS@'.Replace(' ', "`n") | ConvertFrom-StringData)[$target]
    if (-not $expected) { throw "This release has no binary for $target. Build one with cargo." }

    $archive = [IO.Path]::GetTempFileName()
    try {
        Invoke-WebRequest -UseBasicParsing -OutFile $archive "@URL@/nibiru-@VERSION@-$target.tar.gz"
        if ((Get-FileHash $archive).Hash -ne $expected) { throw 'The download does not match its checksum, so nothing was installed. Try again.' }
        $null = New-Item -ItemType Directory -Force $prefix
        & "$env:SystemRoot\System32\tar.exe" -xzf $archive -C $prefix --strip-components 1
        if ($LASTEXITCODE) { throw 'The archive could not be unpacked. Stop any running nibiru, and try again.' }
    } finally {
        Remove-Item $archive
    }
    $bin = Join-Path $prefix 'bin'
    "Installed nibiru @VERSION@ in $bin."
    if ($env:PATH.Split(';') -notcontains $bin) { 'Add that folder to your PATH.' }
}
