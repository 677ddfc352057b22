"""Usage: main.py extract|generate INPUT OUTPUT"""

import re
import sys
from pathlib import Path

step, source, output = sys.argv[1:]
text = Path(source).read_text()
if step == "extract":
    Path(output).write_text(" ".join(re.findall(r"(?m)^def ([a-z]\w*)", text)))
else:
    Path(output).write_text(f"NAMES = {text.split()}\n")
