foreach ($file in $args) {
    $problems = $null
    [void][Management.Automation.Language.Parser]::ParseFile($file, [ref]$null, [ref]$problems)
    "$(Split-Path -Leaf $file) $($problems.Count) $($problems.Message)".Trim()
}
