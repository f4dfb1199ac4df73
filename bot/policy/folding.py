"""When cards come too fast to be posted one by one."""

WINDOW_SECONDS = 5 * 60
# Counted apart, so that a run of warnings never tucks an alert away.
LIMITS = {"alert": 20, "warning": 5}
