"""From a chat to a stream of events. `reply.py` joins the steps; none of them needs torch."""
