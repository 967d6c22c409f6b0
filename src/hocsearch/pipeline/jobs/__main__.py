"""The program that every rule runs."""

import sys

from hocsearch.pipeline.handover import REFUSED, hand_over

status = hand_over(sys.argv[1:])
if status == REFUSED:
    from hocsearch.pipeline.execute import execute

    status = execute(sys.argv[1:])
sys.exit(status)
