def pytest_terminal_summary(terminalreporter):
    """Prints the table whose rows the tests of the defaults have recorded."""
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    rows = [
        {**row, "Result": "FAILED"} if report.failed else row
        for report in sorted(reports, key=lambda report: report.start)
        for name, row in report.user_properties
        if name == "toolchain"
    ]
    if not rows:
        return
    names = list(rows[0])
    lines = [names, *([row[name] for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    terminalreporter.section("default toolchains")
    for line in lines:
        terminalreporter.line("  ".join(map(str.ljust, line, widths)).rstrip())
