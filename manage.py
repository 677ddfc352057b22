#!/usr/bin/env python
"""Django's commands, such as `changepassword`, and ours: `backup`, `restore`, `housekeeping`."""

import os
import sys

from django.core.management import execute_from_command_line

from tfwizard.cli import exit_on_error

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tfwizard.settings")
    with exit_on_error():
        execute_from_command_line(sys.argv)
