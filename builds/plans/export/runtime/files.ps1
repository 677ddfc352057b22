# Downloads and files

function Get-Digest($Path, $Algorithm = 'SHA256') {
    (Get-FileHash -LiteralPath $Path -Algorithm $Algorithm).Hash.ToLower()
}

function Get-TextDigest([string] $Text) {
    $stream = New-Object IO.MemoryStream (, $Utf8.GetBytes($Text))
    (Get-FileHash -InputStream $stream).Hash.ToLower()
}

function Read-AptFile($Path) {
    try { [IO.File]::ReadAllText($Path) -replace '(?m)^[ \t]*#.*\n?|[ \t]#.*' } catch { '' }
}

# mirror+file: names a list of addresses.
filter Get-AptAddress {
    $text = if ($_ -match '\smirror\+file:(\S+)') { Read-AptFile $Matches[1] } else { $_ }
    if ($text -match '(?<!\S)https?://\S+') { $Matches[0].TrimEnd('/') }
}

# Vendors also serve a `main` in a folder named debian, so Debian's key counts first. Ubuntu, which
# has a `universe`, lacks that key.
function Get-DebianMirror {
    $lists = '/etc/apt/sources.list', '/etc/apt/sources.list.d/*'
    $entries = @(foreach ($file in Get-Item $lists -ErrorAction Ignore) {
        if ($file.Extension -eq '.list') { (Read-AptFile $file.FullName) -split '\n' }
        if ($file.Extension -eq '.sources') { (Read-AptFile $file.FullName) -split '\n\s*\n' }
    }) -match '\smain(?!\S)' -notmatch 'enabled:\s*no'
    $found = @($entries -match 'debian-archive' -notmatch '(-security|/updates)\b' | Get-AptAddress)
    if (-not ($entries -match '\suniverse(?!\S)')) {
        $suites = '\s(bullseye|bookworm|trixie|forky|duke|sid|(old|un)?stable|testing)\s'
        $found += @($entries -notmatch 'signed-by' -match $suites | Get-AptAddress) -match '/debian$'
    }
    $found | Select-Object -First 1
}

# Where a URL is asked for, after TFWIZARD_MIRRORS.
function Resolve-Address([string] $Url) {
    foreach ($pair in -split "$env:TFWIZARD_MIRRORS" | Sort-Object { - $_.IndexOf('=') }) {
        $original, $mirror = $pair -split '=', 2
        if ($original -and $Url.StartsWith($original)) { return $mirror + $Url.Substring($original.Length) }
    }
    $local = $Url -match '^(/|\w:|file:|https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?/)'
    if ($Confined -and -not $local -and -not $Url.StartsWith("$DEBIAN_MIRROR/")) {
        throw "$Url is no registry or mirror, and TFWIZARD_DOWNLOADS is registries."
    }
    $Url
}

function Save-Address($Address, $Path) {
    Invoke-Host @('curl', '--fail', '--silent', '--show-error', '--location', '--globoff',
        '--retry', '3', '--output', $Path, '--url', $Address)
}

# A verified copy. With no checksum to go by, the first one seen stands from then on.
function Get-Download([string] $Url, $Expected, $ChecksumUrl, $FallbackUrl) {
    if ($FallbackUrl) {
        try { return Get-Download $Url $Expected }
        catch { if (-not $Url.StartsWith('/pool/')) { Write-Host $_.Exception.Message } }
        $Url = $FallbackUrl
    }
    $file, $remote = $Url, $Url.Contains('://')
    $pin = "$Store/downloads/pin-$(Get-TextDigest $Url)"
    if ($remote) {
        if (-not $Expected -and (Test-Exists $pin)) { $Expected = (Get-Content -LiteralPath $pin) }
        if ([IO.File]::Exists("$Store/downloads/$Expected")) { return "$Store/downloads/$Expected" }
        $file = "$Scratch/download"
        if (-not $Expected -and $ChecksumUrl) {
            Save-Address (Resolve-Address $ChecksumUrl) $file
            $Expected = [regex]::Match([IO.File]::ReadAllText($file), '[0-9a-f]{64}').Value
            if (-not $Expected) { throw "$ChecksumUrl gave no SHA-256." }
        }
        Save-Address (Resolve-Address $Url) $file
    }
    elseif ($Url.StartsWith('/pool/')) { throw 'apt names no mirror. Set TFWIZARD_DEBIAN_MIRROR.' }
    elseif (-not [IO.File]::Exists($Url)) { throw "There is no file $Url." }
    $found = Get-Digest $file
    if ($Expected -and $found -ne $Expected) {
        throw "$Url has SHA-256 $found, but $Expected was expected."
    }
    if (-not $remote) { return $file }
    Move-Item -LiteralPath $file "$Store/downloads/$found" -Force
    [IO.File]::WriteAllText($pin, $found)
    "$Store/downloads/$found"
}

function Expand-Any($Archive, $Folder) {
    New-Folder $Folder
    $stream = [IO.File]::OpenRead($Archive)
    $magic = '{0:x2}{1:x2}' -f $stream.ReadByte(), $stream.ReadByte()
    $stream.Close()
    if ($magic -eq '213c') { Invoke-Host @('dpkg-deb', '--extract', $Archive, $Folder) }
    elseif ($OnWindows) {
        # The system's own tar reads zip files too; the one in Git or MSYS2 does not.
        Invoke-Host @("$env:SystemRoot/System32/tar.exe", '-xf', $Archive, '-C', $Folder)
    }
    elseif ($magic -eq '504b') { Invoke-Host @('unzip', '-qo', $Archive, '-d', $Folder) }
    else { Invoke-Host @('tar', '--no-same-owner', '-xf', $Archive, '-C', $Folder) }
}

function Select-TopFolder($Unpacked, $StripPrefix) {
    if ($null -eq $StripPrefix) {
        $top = @([IO.Directory]::GetFileSystemEntries($Unpacked))
        if ($top.Count -eq 1 -and [IO.Directory]::Exists($top[0])) { return $top[0] }
        return $Unpacked
    }
    if (-not [IO.Directory]::Exists("$Unpacked/$StripPrefix") -or $StripPrefix -match '\.\.') {
        throw "The archive has no folder $StripPrefix."
    }
    "$Unpacked/$StripPrefix"
}

function Copy-Folder($Folder, $Copy) {
    if (-not [IO.Directory]::Exists($Folder)) { throw "There is no folder $Folder." }
    if ($Copy.StartsWith("$Folder/")) { throw "Run this from outside $Folder." }
    New-Folder $Copy
    foreach ($item in Get-ChildItem -LiteralPath $Folder -Force) {
        $leftover = $item.Name -eq '.tf_configure.bazelrc' -or
            ($item.Name -like 'bazel-*' -and $item.LinkType)
        if (-not $leftover) { Copy-Item -LiteralPath $item.FullName $Copy -Recurse -Force }
    }
}

# Replaces $Into with an archive's contents, a file, a git ref or a folder.
function Get-Source($Kind, $Url, $Into, $Sha256, $Sha256Url, $Ref = 'HEAD', $StripPrefix,
    $FallbackUrl, [switch] $Executable) {
    $new = "$Scratch/new"
    Remove-Path $new
    switch ($Kind) {
        file { [IO.File]::Copy((Get-Download $Url $Sha256 $Sha256Url $FallbackUrl), $new) }
        folder { Copy-Folder $Url $new }
        archive {
            Expand-Any (Get-Download $Url $Sha256 $Sha256Url $FallbackUrl) $new
            $new = Select-TopFolder $new $StripPrefix
        }
        git {
            Invoke-Host @('git', 'init', '--quiet', $new)
            $git = 'git', '-C', $new, '-c', 'core.autocrlf=false'
            Invoke-Host ($git + @('fetch', '--quiet', '--depth=1', '--', (Resolve-Address $Url), $Ref))
            Invoke-Host ($git + @('checkout', '--quiet', 'FETCH_HEAD'))
        }
    }
    Remove-Path $Into
    New-Folder (Get-Parent $Into)
    Move-Item -LiteralPath $new $Into
    if ($Executable -and -not $OnWindows) { Invoke-Host @('chmod', '755', $Into) }
}

function Write-File($Path, [string] $Content, [switch] $Append, [switch] $Executable) {
    New-Folder (Get-Parent $Path)
    if ($Append) { [IO.File]::AppendAllText($Path, $Content, $Utf8) }
    else { [IO.File]::WriteAllText($Path, $Content, $Utf8) }
    if ($Executable -and -not $OnWindows) { Invoke-Host @('chmod', '755', $Path) }
}

function Invoke-Patch($Root, $Diff, [switch] $Latin1) {
    Write-File "$Scratch/diff" $Diff
    if ($Latin1) { [IO.File]::WriteAllBytes("$Scratch/diff", $Bytewise.GetBytes($Diff)) }
    # An empty repository keeps git from the one that the source may hold or lie in, and from its
    # attributes.
    $git = @{ Folder = $Root; Variables = "HOME=$Scratch", 'GIT_CONFIG_NOSYSTEM=1', "GIT_DIR=$Scratch/git" }
    Invoke-Program @git -Command 'git', 'init', '--quiet', '--template='
    Write-File "$Scratch/git/info/attributes" '* -text -ident !working-tree-encoding'
    Invoke-Program @git -Command @('git', '--work-tree=.', 'apply', '--unidiff-zero',
        '--whitespace=nowarn', "$Scratch/diff")
}

# After the anchor, replaces the first match of the regular expression, or every one.
function Edit-File($Root, $File, [string] $Anchor, [string] $Pattern, [string] $Replacement,
    [switch] $Everywhere, [switch] $Optional) {
    function Stop-Edit($Why) {
        if ($Optional) { Write-Host "Skipped, as $File $Why" } else { throw "$File $Why" }
    }
    if (-not [IO.File]::Exists("$Root/$File")) { return Stop-Edit 'is not in this source.' }
    $text = $Bytewise.GetString([IO.File]::ReadAllBytes("$Root/$File"))
    $Anchor, $Pattern, $Replacement = $Anchor, $Pattern, $Replacement |
        ForEach-Object { $Bytewise.GetString($Utf8.GetBytes($_)) }
    $start = $text.IndexOf($Anchor, [StringComparison]::Ordinal)
    if ($start -lt 0) { return Stop-Edit "does not hold the anchor $Anchor" }
    $end = $start + $Anchor.Length
    $regex = New-Object regex $Pattern, 'Multiline'
    if (-not $regex.IsMatch($text.Substring($end))) { return Stop-Edit "has no match for $Pattern" }
    $count = if ($Everywhere) { -1 } else { 1 }
    $text = $text.Substring(0, $end) + $regex.Replace($text.Substring($end), $Replacement, $count)
    (Get-Item -LiteralPath "$Root/$File" -Force).IsReadOnly = $false
    [IO.File]::WriteAllBytes("$Root/$File", $Bytewise.GetBytes($text))
}
