from django.dispatch import Signal

# Sent once, with `build`, after its final state is committed. A receiver that raises is logged.
build_finished = Signal()
# Sent with `report`, once a later trial has taken a wheel out of the index.
wheel_failed = Signal()
