# Commands

function Invoke-Program($Folder, $Stdout, $Seconds, [switch] $Shared, [string[]] $Variables,
    [string[]] $Command, [string[]] $Creates, [switch] $Optional) {
    $assignments = @(foreach ($name in $PassedOn) {
        $value = [Environment]::GetEnvironmentVariable($name)
        if ($value) { "$name=$value" }
    })
    # Inside a git checkout, the `git apply` of TensorFlow's rules skips a patch and succeeds.
    $parents = (Get-Parent $SRC), (Get-Parent $WORK) -join [IO.Path]::PathSeparator
    $assignments += "GIT_CEILING_DIRECTORIES=$parents"
    if ($Shared) { $assignments += Get-SharedEnvironment }
    if ($Variables) { $assignments += $Variables }
    $searchPath = ($assignments -like 'PATH=*' | Select-Object -Last 1) -replace '^PATH='
    if ($Command[0].StartsWith('./')) { $Command[0] = "$Folder/$($Command[0])" }
    $launch = New-Launch $Command "$searchPath$([IO.Path]::PathSeparator)$env:PATH"
    $launch.WorkingDirectory = $Folder
    $launch.EnvironmentVariables.Clear()
    foreach ($assignment in $assignments) {
        $name, $value = $assignment -split '=', 2
        $launch.EnvironmentVariables[$name] = $value
    }
    $status = Wait-Launch $launch $Stdout $Seconds
    if ($status -and -not $Optional) { throw "$($Command[0]) exited with status $status." }
    foreach ($pattern in $Creates) {
        if (-not (Get-Item ($pattern -replace '[\[\]]', '`$0') -Force -ErrorAction Ignore)) {
            throw "The command reported success, but did not write $pattern."
        }
    }
}

# The newest wheel in $OUT, into an environment of its own.
function Install-Wheel([string[]] $Requirements) {
    $wheel = Get-ChildItem -LiteralPath $OUT -Filter *.whl | Sort-Object LastWriteTime |
        Select-Object -Last 1
    if (-not $wheel) { throw "There is no wheel in $OUT." }
    $python, $place = (Get-Python "$TOOLS/python"), @()
    $env:PYTHONUSERBASE = "$WORK/verify/environment"
    Remove-Path $env:PYTHONUSERBASE
    if (Wait-Launch (New-Launch @($python, '-m', 'venv', $env:PYTHONUSERBASE))) {
        $place = '--user', '--ignore-installed' # Python 2
    }
    else { $python = Get-Python $env:PYTHONUSERBASE }
    $script:TestPython = $python
    $pip = $python, '-E', '-m', 'pip', 'install', '--quiet'
    Invoke-Host ($pip + $place + @('--', $wheel.FullName) + $Requirements)
}

function Invoke-SmokeTest([string[]] $Words) {
    $Words[0] += '.py'
    $launch = New-Launch (@($TestPython) + $Words)
    $launch.WorkingDirectory = "$WORK/verify"
    [void]$launch.EnvironmentVariables.Remove('PYTHONPATH')
    $status = Wait-Launch $launch
    if ($status -eq 77) { Write-Host 'GPU not run: TensorFlow sees none on this machine.' }
    elseif ($status) { throw "The smoke test exited with status $status." }
}
