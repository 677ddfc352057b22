# The rest is the same in every script.

$OnWindows = $env:OS -eq 'Windows_NT'
$Utf8 = New-Object Text.UTF8Encoding $false
# Latin-1 maps each byte to one character, so a file comes back as it was in any encoding.
$Bytewise = [Text.Encoding]::GetEncoding(28591)

function Start-Step($Title, $Remedy) {
    $script:StepTitle, $script:StepRemedy = $Title, $Remedy
    Write-Host "`n== $Title"
}

function Test-Exists($Path) { [IO.File]::Exists($Path) -or [IO.Directory]::Exists($Path) }

function New-Folder($Path) { [void][IO.Directory]::CreateDirectory($Path) }

function Get-Parent($Path) { [IO.Path]::GetDirectoryName($Path) }

# A link goes, and what it leads to stays.
function Remove-Path($Path) {
    if (-not $OnWindows) { Invoke-Host @('rm', '-rf', $Path) }
    elseif ([IO.File]::Exists($Path)) { Remove-Item -LiteralPath $Path -Force }
    elseif (Test-Exists $Path) {
        Invoke-Host @('cmd.exe', '/d', '/c', 'rmdir', '/s', '/q', $Path.Replace('/', '\'))
    }
}

function Find-Program($Name, $SearchPath) {
    if ($Name -match '[\\/]') { return $Name }
    $suffixes = if ($OnWindows -and $Name -notmatch '\.') { '.exe', '.cmd', '.bat' } else { '' }
    foreach ($folder in "$SearchPath".Split([IO.Path]::PathSeparator)) {
        foreach ($suffix in $suffixes) {
            if ([IO.File]::Exists("$folder/$Name$suffix")) { return "$folder/$Name$suffix" }
        }
    }
    throw "This step needs $Name, which is not on the PATH."
}

# PowerShell 5.1 loses quotes and empty arguments, so programs are started through .NET.
function New-Launch([string[]] $Command, $SearchPath) {
    $launch = New-Object Diagnostics.ProcessStartInfo (Find-Program $Command[0] $SearchPath)
    $launch.UseShellExecute = $false
    $launch.RedirectStandardInput = $true
    $launch.Arguments = @($Command | Select-Object -Skip 1 | ForEach-Object {
        if ($_ -match '\A[^\s"]+\z') { $_ }
        else { '"' + ($_ -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }
    }) -join ' '
    $launch
}

function Wait-Launch($Launch, $Stdout, $Seconds) {
    $Launch.RedirectStandardOutput = [bool]$Stdout
    $process = [Diagnostics.Process]::Start($Launch)
    $process.StandardInput.Close()
    if ($Stdout) {
        $file = [IO.File]::Create($Stdout)
        $copying = $process.StandardOutput.BaseStream.CopyToAsync($file)
    }
    $started = Get-Date
    while (-not $process.WaitForExit(200)) {
        if ($Seconds -and ((Get-Date) - $started).TotalSeconds -gt $Seconds) {
            $process.Kill()
            throw "$($Launch.FileName) was still running after $Seconds seconds."
        }
    }
    if ($Stdout) { $copying.Wait(); $file.Close() }
    $process.ExitCode
}

# Runs one of the machine's own programs, in the caller's environment.
function Invoke-Host([string[]] $Command, $Stdout) {
    $status = Wait-Launch (New-Launch $Command $env:PATH) $Stdout
    if ($status) { throw "$($Command[0]) exited with status $status." }
}
