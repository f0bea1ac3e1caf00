"""Guesses the next tokens, and has the engine check several in one step. Start reading at `speculator`.

Every token is still drawn from the model's own logits, one at a time, so a guess changes only how fast
a reply comes. Times are in *steps*: 1 is what the model takes to read a single token.

lookup       guesses from text that has been seen before
draft_model  guesses with a small model, which reads an `excerpt` of the chat
chances      how often that model's guesses are right
costs        what guessing and checking take on this computer
payoff       whether the small model saves more than it costs
"""
