# SPDX-License-Identifier: GPL-2.0
"""parse.py CALLS: call Python's PyFloat_FromString()."""

import sys

for _ in range(int(sys.argv[1])):
    float("1.5")
