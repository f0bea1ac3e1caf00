"""Attention over the paged cache, in three stages: `store`, `attend` and `merge`.

The query heads that share a key-value head are a *group*. Their queries are *rows*, token by token, so that
one pass over that head's keys serves them all. A *batch* of rows goes through a page together, which gives
each row a *partial sum* (see `softmax`). The partial sums of all pages are then joined, as FlashAttention
does.

`Buffers.partial_sums` is [run of pages][key-value head][row]. After `attend`, the first run has the whole
sums.
"""
