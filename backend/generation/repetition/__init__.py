"""Keeps the model from repeating itself without harming what must be copied (docs/repetition.md).

guard.py        the penalty for each step; the place to start reading
draft.py        the reply so far, which can be rewound
reader.py       tokens -> characters (spelling.py) -> words (words.py) and lines (code.py, data.py)
phrases.py      which words have followed which
loops.py        a reply that goes round in circles
spared.py       what the user lets the model copy (requests.py, complaints.py, refrains.py)
"""
