from django.dispatch import Signal

# Sent once, with `build`, after its final state is committed. A receiver that raises is logged.
build_finished = Signal()
