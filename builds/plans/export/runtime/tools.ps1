# Tools

function Set-Link($Link, $Target) {
    Remove-Path $Link
    $type = if ($OnWindows) { 'Junction' } else { 'SymbolicLink' }
    [void](New-Item -ItemType $type -Path $Link -Value $Target)
}

# Links $TOOLS/$Name, and tells whether the tool has yet to be installed. Until Complete-Tool,
# $TOOLS is the tool's own folder in the cache, so paths written then last.
function Start-Tool($Name, $Key, $Place) {
    $variable = 'TFWIZARD_TOOL_' + $Name.ToUpper().Replace('-', '_')
    $own = [Environment]::GetEnvironmentVariable($variable)
    if ($own) {
        if (-not (Test-Exists $own)) { throw "$variable names $own, which does not exist." }
        Use-OwnTool $Name (Get-Absolute $own) $Place
        return $false
    }
    $folder = "$Store/tools/$Name-$Key"
    $installed = Test-Exists "$folder/installed"
    if (-not $installed) { Remove-Path $folder }
    New-Folder "$folder/$Name"
    Set-Link "$TOOLS/$Name" "$folder/$Name"
    if ($installed) { return $false }
    $script:Tool, $script:ToolVariable = "$folder/$Name", $variable
    $script:LinkedTools, $script:TOOLS = $TOOLS, $folder
    $true
}

function Complete-Tool {
    Write-File "$TOOLS/installed" ''
    $script:TOOLS = $LinkedTools
}

# A folder stands for the tool, and a program for its bin/$Name. Python on Windows has no bin.
# $Place is a folder inside the tool's, where the plan looks for either instead.
function Use-OwnTool($Name, $Path, $Place) {
    if ($OnWindows -and $Name -eq 'python' -and [IO.File]::Exists($Path)) { $Path = Get-Parent $Path }
    Remove-Path "$TOOLS/$Name"
    if ($Place) { New-Folder "$TOOLS/$Name" }
    if ([IO.Directory]::Exists($Path)) { return Set-Link "$TOOLS/$Name/$Place".TrimEnd('/') $Path }
    $folder = if ($Place) { "$TOOLS/$Name/$Place" } else { "$TOOLS/$Name/bin" }
    New-Folder $folder
    if ($OnWindows) { return [IO.File]::Copy($Path, "$folder/$Name.exe") }
    $quoted = $Path.Replace("'", "'\''")
    Write-File "$folder/$Name" "#!/bin/sh`nexec '$quoted' `"`$@`"`n" -Executable
}

function Confirm-Licence($Terms) {
    if ($env:TFWIZARD_ACCEPT_NVIDIA_LICENCE -notmatch '^[1y]') {
        throw "To accept $Terms, set TFWIZARD_ACCEPT_NVIDIA_LICENCE=1."
    }
}

function Install-Conda([string[]] $Specs) {
    if (-not (Get-Command micromamba -CommandType Application -ErrorAction Ignore)) {
        throw "Install micromamba, or name your own copy of this tool in $ToolVariable."
    }
    Remove-Path $Tool
    Invoke-Host (@('micromamba', 'create', '--quiet', '--yes', '--override-channels', '--channel',
        (Get-Setting CONDA_CHANNEL 'conda-forge'), '--prefix', $Tool) + $Specs)
}

function Get-Python($Prefix) {
    "$Prefix/bin/python", "$Prefix/Scripts/python.exe", "$Prefix/python.exe" |
        Where-Object { Test-Exists $_ } | Select-Object -First 1
}

function Install-Pip([string[]] $Requirements) {
    Invoke-Host (@((Get-Python $Tool), '-E', '-s', '-m', 'pip', 'install', '--quiet', '--') + $Requirements)
}

function Install-Npm([string] $Spec) {
    $name, $version = $Spec -split '(?<=.)@'
    $registry = Get-Setting NPM_REGISTRY $env:NPM_CONFIG_REGISTRY
    if (-not $registry) { $registry = npm config get registry }
    $address = "$($registry.TrimEnd('/'))/$name"
    Save-Address $address "$Scratch/index"
    Save-Address "$address/-/$($name.Split('/')[-1])-$version.tgz" "$Scratch/package"
    $checksum = '"shasum":\s*"{0}"' -f (Get-Digest "$Scratch/package" SHA1)
    if ([IO.File]::ReadAllText("$Scratch/index") -notmatch $checksum) {
        throw "$Spec does not match the checksum in the npm registry."
    }
    Remove-Path "$Scratch/new"
    Expand-Any "$Scratch/package" "$Scratch/new"
    Get-ChildItem -LiteralPath (Select-TopFolder "$Scratch/new" $null) -Force |
        Move-Item -Destination $Tool
}
