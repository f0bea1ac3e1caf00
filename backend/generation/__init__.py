"""From a request to a stream of events. Nothing here needs torch, or changes a chat.

A reply flows one way, and these files hold its steps:

    request.py          what is asked for
    processor.py        the prompt, by the model's chat template
    token_writer.py     engine -> rules -> sampler -> detokenizer
    answer.py           output grammar -> stop matcher
    calls/              tool calls, which have a part in each of those steps
    generation.py       the events
"""
