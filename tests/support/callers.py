"""For tests in which several generations want one model."""

import time

from backend import Text


def text_of(events):
    return "".join(event.text for event in events if isinstance(event, Text))


def queued(pool, model, generation):
    """Iterates it on another thread, and returns once it waits for its turn."""
    callers = model.scheduler.callers
    events = pool.submit(list, generation)
    while model.scheduler.callers == callers and not events.done():
        time.sleep(0.001)
    return events
